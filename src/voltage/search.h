#pragma once

#include "src/run/search.h"

namespace multibeam::voltage {

// The coherent search of recordings. Each block is one task.
std::unique_ptr<run::Search> open_search(const run::Request& request,
                                         const run::Observer& observer);

}  // namespace multibeam::voltage
