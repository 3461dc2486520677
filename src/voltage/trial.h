#pragma once

#include <functional>
#include <optional>

#include "src/run/planner.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// The seconds that a GPU needs for the blocks that `to_do` picks. It reads a few chunks, and
// searches noise with the blocks' own plans. There is no answer on the CPU, or if `rough_s`
// says that one block would keep the caller waiting.
std::optional<double> time_trial(const run::Resources& asked, const Schedule& schedule,
                                 const run::ResourcePlan& plan,
                                 const std::function<bool(std::int64_t)>& to_do, double rough_s);

}  // namespace multibeam::voltage
