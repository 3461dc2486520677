#pragma once

#include <functional>

#include "src/voltage/budget.h"

namespace multibeam::voltage {

// For the blocks that `to_do` picks. The time is an estimate: the processor is timed for a few
// milliseconds, and a GPU goes by its data sheet.
run::Forecast forecast_of(const Schedule& schedule, const Budget& budget,
                          const std::function<bool(std::int64_t)>& to_do);

}  // namespace multibeam::voltage
