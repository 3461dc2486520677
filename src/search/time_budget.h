#pragma once

#include "src/run/search.h"

namespace multibeam::search {

// The most sensitive search of voltages that is expected to take no longer than request.budget_s.
// Throws io::InputError if none is that quick.
std::unique_ptr<run::Search> open_within_budget(const run::Request& request,
                                                const run::Observer& observer);

}  // namespace multibeam::search
