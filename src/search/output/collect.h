#pragma once

#include "src/search/output/destination.h"
#include "src/search/output/journal.h"

namespace multibeam::search {

// Writes the shard's blocks from the journal, in order and without the doubles at their seams, and
// completes `outcome`, whose record is the opening one. Memory does not grow with the rows.
void collect(const Schedule& schedule, const Journal& journal, Destination& destination,
             const Observer& observer, Outcome& outcome);

}  // namespace multibeam::search
