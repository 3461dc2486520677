#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/offset_search.h"
#include "kernels/cuda/runtime.h"
#include "kernels/follow_up.h"

namespace multibeam::kernels::gpu {

// The follow-up of some blocks that lie end to end. Its lists stay on the card from the seeds to
// the last stage.
class Follower {
 public:
  // `rule` must outlive this.
  Follower(const FollowRule& rule, int blocks, const DeviceLimits& limits);

  // What the constructor allocates.
  static std::size_t own_bytes(const FollowRule& rule, int blocks);
  [[nodiscard]] std::size_t work_bytes() const;

  // For the carrier search to fill, as [block][pass][stripe].
  [[nodiscard]] Seed* seeds() const { return seeds_.data(); }
  void clear_seeds(cudaStream_t stream) const { clear(seeds_.data(), seeds_.size(), stream); }

  void run(const float2* samples, std::byte* work, cudaStream_t stream) const;
  // Waits for what passed the last stage. It comes in any order.
  [[nodiscard]] std::vector<Followed> fetch(const std::byte* work, cudaStream_t stream) const;

 private:
  struct Stage {
    OffsetSearch search;
    DeviceBuffer<PhaseModel> offsets;
  };

  const FollowRule& rule_;
  int blocks_;
  int multiprocessors_;
  FftPlan fft_;
  DeviceBuffer<Seed> seeds_;
  DeviceBuffer<double> pass_drifts_;
  DeviceBuffer<std::uint32_t> counts_;  // that enter each stage, and that leave the last
  PinnedBuffer<std::uint32_t> found_{1};
  std::vector<Stage> stages_;
};

}  // namespace multibeam::kernels::gpu
