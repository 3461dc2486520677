#pragma once

#include <functional>

#include "src/search/pipeline/allotment.h"

namespace multibeam::search {

// For the blocks that `to_do` picks, shared among `processes` like this one.
Forecast forecast_of(const Schedule& schedule, const Allotment& allotment, int processes,
                     const std::function<bool(std::int64_t)>& to_do);

// What to say before a run of over ten minutes; empty for a shorter one.
std::string long_run_advice(const Forecast& forecast, const Schedule& schedule,
                            const Allotment& allotment);

}  // namespace multibeam::search
