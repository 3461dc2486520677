#include "src/engine/gpu/stage_timer.h"

#include <bit>

namespace multibeam::engine {

bool StageTimer::begin_batch(int sort, double samples, cudaStream_t stream) {
  constexpr std::int64_t batches_per_timing = 61;  // a prime, so as not to follow a block's rhythm
  if (!enabled_) return false;
  // The first batches load kernels and have low scores to beat, so they stand only for a few.
  const auto number = static_cast<std::uint64_t>(sorts_[sort].batches++);
  timing_ = number % batches_per_timing == 0 ||
            (number < batches_per_timing && std::has_single_bit(number));
  stream_ = stream;
  batches_.push_back({sort, samples, {}});
  return timing_;
}

void StageTimer::settle() {
  for (const BatchRecord& batch : batches_) {
    device::Profile& rates = sorts_[batch.sort].last_timed;
    if (!batch.stages.empty()) rates = {};
    for (const TimedStage& stage : batch.stages) {
      const double seconds = marks_[stage.end_mark].seconds_since(marks_[stage.start_mark]);
      rates.stages.push_back({stage.name, 1, seconds, batch.samples});
    }
    for (const device::StageTime& rate : rates.stages) {
      profile_.add({rate.name, 1, rate.seconds * batch.samples / rate.samples, batch.samples});
    }
  }
  batches_.clear();
  marks_used_ = 0;
  timing_ = false;
}

std::size_t StageTimer::mark() {
  if (marks_used_ == marks_.size()) marks_.emplace_back();
  marks_[marks_used_].record(stream_);
  return marks_used_++;
}

}  // namespace multibeam::engine
