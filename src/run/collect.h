#pragma once

#include "src/run/destination.h"
#include "src/run/journal.h"

namespace multibeam::run {

// Writes the shard's tasks from the journal, in order and without the repeats at their seams, and
// completes `outcome`, whose record is the opening one. Memory does not grow with the rows.
void collect(const Search& search, const ShardTasks& shard, const Selection& selection,
             const Journal& journal, Destination& destination, const Observer& observer,
             Outcome& outcome);

}  // namespace multibeam::run
