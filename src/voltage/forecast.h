#pragma once

#include <functional>

#include "src/run/planner.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// For the blocks that `to_do` picks. The time is an estimate: the processor is timed for a few
// milliseconds, and a GPU goes by its data sheet.
run::Forecast forecast_of(const Schedule& schedule, const run::ResourcePlan& plan,
                          const std::function<bool(std::int64_t)>& to_do);

}  // namespace multibeam::voltage
