#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "kernels/cuda/carriers.h"
#include "kernels/cuda/gaussians.h"
#include "src/engine/gpu/length_screen.h"
#include "src/engine/gpu/transform.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

// Queues the kernels of one FFT length, a batch of passes at a time.
class LengthSearch {
 public:
  struct Config {
    bool fused;
    int blocks;              // that are searched together
    std::size_t lane_bytes;  // batches are sized to fit, but have at least one pass
    kernels::gpu::DeviceLimits limits;
  };

  // Passes that run the same detectors, and so can share a batch.
  struct Group {
    bool pulses;
    std::vector<std::uint32_t> passes;  // positions in Plan::passes, which repeat for each block
    kernels::gpu::DeviceBuffer<kernels::gpu::BatchPass> on_device;

    // Those at positions from `begin` up to `end`, on the card.
    [[nodiscard]] std::span<const kernels::gpu::BatchPass> between(std::size_t begin,
                                                                   std::size_t end) const;
  };

  // Where a batch runs.
  struct Target {
    const float2* samples;
    std::byte* memory;           // memory_bytes() of it
    std::uint32_t* list_counts;  // lists_per_batch of them, zero
    kernels::gpu::HitSink sink;
    cudaStream_t stream;
  };
  static constexpr int lists_per_batch = 3;

  // `plan` must outlive this.
  LengthSearch(const Plan& plan, const LengthPlan& length, const Config& config);

  [[nodiscard]] int fft_length() const { return length_.fft_length; }
  [[nodiscard]] std::span<const Group> groups() const { return groups_; }
  [[nodiscard]] bool finds_carriers() const { return carriers_.has_value(); }
  [[nodiscard]] int batch_passes() const { return batch_passes_; }
  [[nodiscard]] std::size_t memory_bytes() const;
  [[nodiscard]] bool needs_one_stream() const { return transform_.uses_cufft(); }

  // Null if this length has none. A length with a screen has one group.
  [[nodiscard]] LengthScreen* screen() { return screen_ ? &*screen_ : nullptr; }

  void set_gaussian_score_to_beat(float score);
  [[nodiscard]] const kernels::gpu::GaussianBar& gaussian_bar() const { return gaussian_bar_; }
  // Queues one batch. `passes` are on the card; with several blocks, they are part of the one
  // group.
  void run(std::span<const kernels::gpu::BatchPass> passes, bool pulses, const Target& target,
           StageTimer& timer) const;

 private:
  struct Buffers {
    Transform::Buffers transform;
    float* gaussian_points;
    std::uint32_t* gaussian_bins;
    float* window_means;
    std::uint32_t* hot_windows;
    int* hot_points;
    std::uint32_t* fold_shares;
    float* window_copies;
    kernels::gpu::TrackKey* track_keys = nullptr;
  };

  void add_group(bool pulses);
  [[nodiscard]] Buffers lay_out(device::Arena& arena, int passes) const;
  [[nodiscard]] std::size_t memory_bytes(int passes) const;
  void search_windows(const kernels::gpu::Batch& batch, bool pulses, const Buffers& buffers,
                      const Target& target, StageTimer& timer) const;

  const Plan& plan_;
  const LengthPlan& length_;
  int blocks_;
  kernels::gpu::DeviceLimits limits_;
  Transform transform_;
  std::vector<Group> groups_;
  int batch_passes_ = 1;
  kernels::gpu::GaussianBar gaussian_bar_{.score = NAN};
  kernels::gpu::DeviceBuffer<float> fold_limits_;
  std::optional<kernels::gpu::CarrierFinder> carriers_;
  std::optional<LengthScreen> screen_;
};

}  // namespace multibeam::engine
