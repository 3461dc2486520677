#pragma once

#include "src/run/planner.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// The threads that a schedule could keep busy on a device, and the memory that each takes.
run::Needs needs_of(const Schedule& schedule, const run::Limits& limits);

}  // namespace multibeam::voltage
