#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/hit_sorter.h"
#include "kernels/cuda/runtime.h"

namespace multibeam::engine {

// The device's buffers for the hits of one round.
class HitStore {
 public:
  static constexpr int most_blocks = 16;

  HitStore();

  // The device memory of a store that never had to grow.
  [[nodiscard]] static std::size_t usual_bytes();
  [[nodiscard]] std::int64_t downloaded_bytes() const { return downloaded_bytes_; }

  void start_blocks(std::size_t samples, std::size_t passes_per_block, cudaStream_t stream);
  [[nodiscard]] kernels::gpu::HitSink start_round(cudaStream_t stream);

  // `stream` must be waiting for every batch.
  void end_round(cudaStream_t stream) const;
  // Waits for the round. Returns the share of the buffers that it needed; above 1, hits were lost
  // and the round must run again.
  double finish_round(cudaStream_t stream);
  // Makes room for that round.
  void grow();
  // The hits in search order. Of many, only those that matter.
  [[nodiscard]] kernels::HitBatch fetch(cudaStream_t stream);

 private:
  [[nodiscard]] kernels::gpu::HitSink sink() const;

  kernels::gpu::DeviceBuffer<kernels::Hit> hits_;
  kernels::gpu::DeviceBuffer<std::uint8_t> profiles_;
  kernels::gpu::DeviceBuffer<kernels::gpu::HitCounts> counts_{1};
  kernels::gpu::DeviceBuffer<float> best_scores_{std::size_t{most_blocks} *
                                                 kernels::detector_count};
  kernels::gpu::PinnedBuffer<kernels::gpu::HitCounts> last_counts_{1};
  // These come with the counts, which spares a clean block the sort on the card and its waits.
  kernels::gpu::PinnedBuffer<kernels::Hit> first_hits_{128};
  std::size_t first_hit_count_ = 0;
  std::uint32_t passes_per_block_ = 0;
  kernels::gpu::HitSorter sorter_;
  kernels::gpu::PinnedBuffer<int> kept_count_{1};  // the card writes it
  std::int64_t downloaded_bytes_ = 0;
};

}  // namespace multibeam::engine
