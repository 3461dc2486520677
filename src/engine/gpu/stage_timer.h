#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <vector>

#include "kernels/cuda/runtime.h"
#include "src/device/profile.h"

namespace multibeam::engine {

// Times stages with CUDA events. Batches normally overlap on several streams, where an event
// would measure its neighbours too. So a few batches of each sort are timed alone, and the ones
// that follow are charged at that rate: a profile then costs the search almost nothing.
class StageTimer {
 public:
  explicit StageTimer(bool enabled) : enabled_{enabled} {}

  // Starts a batch of `samples` samples on `stream`. Batches with the same `sort` do the same work
  // per sample. If this returns true, the caller must let the batch run alone.
  bool begin_batch(int sort, double samples, cudaStream_t stream);

  // Queues one stage of that batch. `name` is a literal.
  template <class Launch>
  void stage(const char* name, const Launch& launch) {
    const device::TraceRange range{name};
    if (!timing_) return launch();
    const std::size_t start = batches_.back().stages.empty() ? mark() : marks_used_ - 1;
    launch();
    batches_.back().stages.push_back({name, start, mark()});
  }

  // Adds the batches so far, which must have finished, to the profile.
  void settle();
  // For a new plan, whose sorts mean other things.
  void forget_rates() { sorts_.clear(); }

  [[nodiscard]] const device::Profile& profile() const { return profile_; }

 private:
  struct TimedStage {
    const char* name;
    std::size_t start_mark, end_mark;
  };
  struct BatchRecord {
    int sort;
    double samples;
    std::vector<TimedStage> stages;  // empty if it was not timed
  };
  struct Sort {
    std::int64_t batches = 0;
    device::Profile last_timed;
  };

  std::size_t mark();

  bool enabled_;
  bool timing_ = false;
  cudaStream_t stream_ = nullptr;
  std::vector<BatchRecord> batches_;
  std::map<int, Sort> sorts_;
  std::deque<kernels::gpu::Event> marks_;
  std::size_t marks_used_ = 0;
  device::Profile profile_;
};

}  // namespace multibeam::engine
