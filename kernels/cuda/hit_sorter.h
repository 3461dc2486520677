#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

// Puts a sink's hits in search order and leaves out those that cannot matter, so that only the
// rest cross the bus. Of the pulses that the shares of one window reported, the strongest stays so.
class HitSorter {
 public:
  explicit HitSorter(std::size_t most_hits);

  [[nodiscard]] static std::size_t memory_bytes(std::size_t most_hits);

  // Queues the work on the first `count` hits. Their number afterwards goes to `kept_count`.
  void run(const HitSink& sink, int count, int* kept_count, cudaStream_t stream) const;
  [[nodiscard]] const Hit* kept() const { return kept_.data(); }

 private:
  DeviceBuffer<int> order_;
  DeviceBuffer<Hit> kept_;
  DeviceBuffer<std::byte> work_;
};

}  // namespace multibeam::kernels::gpu
