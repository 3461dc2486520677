#pragma once

#include <optional>

#include "src/run/search.h"
#include "src/voltage/budget.h"

namespace multibeam::voltage {

// A loader, a block store, engines and chains on one GPU, or on the CPU.
std::unique_ptr<run::Workers> make_workers(const run::Request& request, const Schedule& schedule,
                                           const Budget& budget, std::optional<int> gpu);

}  // namespace multibeam::voltage
