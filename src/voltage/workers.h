#pragma once

#include <optional>

#include "src/run/search.h"
#include "src/voltage/layout/schedule.h"
#include "src/voltage/loader.h"

namespace multibeam::voltage {

// Once they are prepared, they can also be timed. That keeps one slot for itself.
class Workers : public run::Workers {
 public:
  virtual Pace time_loading(std::span<const std::int64_t> tasks) = 0;
  // Each searches a stand-in for the task's block, in a slot of its own: noise, or else what
  // time_loading() has read.
  virtual std::vector<run::Job> trial_jobs(std::int64_t task, int count, bool on_noise) = 0;
};

// A loader, a block store, engines and chains on one GPU, or on the CPU. The schedule may be
// replaced by a longer one while they have no job.
std::unique_ptr<Workers> make_workers(const run::Resources& asked, const Schedule& schedule,
                                      const run::ResourcePlan& resources, std::optional<int> gpu);

}  // namespace multibeam::voltage
