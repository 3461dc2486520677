#pragma once

#include <optional>

#include "src/run/search.h"
#include "src/voltage/layout/schedule.h"
#include "src/voltage/loader.h"

namespace multibeam::voltage {

// Once they are prepared, they can also be timed. That needs only one slot.
class Workers : public run::Workers {
 public:
  virtual Pace time_loading(std::span<const std::int64_t> tasks) = 0;
  // Searches noise in place of the task's block, as often as it is called.
  virtual run::Job job_on_noise(std::int64_t task) = 0;
};

// A loader, a block store, engines and chains on one GPU, or on the CPU. The schedule may be
// replaced by a longer one while they have no job.
std::unique_ptr<Workers> make_workers(const run::Resources& asked, const Schedule& schedule,
                                      const run::ResourcePlan& resources, std::optional<int> gpu);

}  // namespace multibeam::voltage
