#pragma once

#include <optional>

#include "src/run/search.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// A loader, a block store, engines and chains on one GPU, or on the CPU. The schedule may be
// replaced by a longer one while they have no job.
std::unique_ptr<run::Workers> make_workers(const run::Resources& asked, const Schedule& schedule,
                                           const run::ResourcePlan& resources,
                                           std::optional<int> gpu);

}  // namespace multibeam::voltage
