#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/runtime.h"

namespace multibeam::engine {

// The device's buffers for the hits of one round.
class HitStore {
 public:
  HitStore();

  void start_block(cudaStream_t stream);
  [[nodiscard]] kernels::gpu::HitSink start_round(cudaStream_t stream);

  // Waits for the round. Returns the share of the buffers that it needed; above 1, hits were lost
  // and the round must run again.
  double finish_round(cudaStream_t stream);
  // Makes room for that round.
  void grow();
  void fetch(kernels::HitBatch& batch, cudaStream_t stream);

 private:
  kernels::gpu::DeviceBuffer<kernels::Hit> hits_;
  kernels::gpu::DeviceBuffer<std::uint8_t> profiles_;
  kernels::gpu::DeviceBuffer<kernels::gpu::HitCounts> counts_{1};
  kernels::gpu::DeviceBuffer<float> best_scores_{kernels::detector_count};
  kernels::gpu::PinnedBuffer<kernels::gpu::HitCounts> last_counts_{1};
};

}  // namespace multibeam::engine
