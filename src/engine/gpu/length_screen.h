#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "kernels/cuda/interpolation.h"
#include "src/device/arena.h"
#include "src/engine/collector.h"
#include "src/engine/gpu/stage_timer.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

// All of a length's passes, in search order.
std::vector<kernels::gpu::BatchPass> batch_passes_of(const Plan& plan, const LengthPlan& length);

// Runs the screen of kernels/cuda/screen.h at one FFT length, a round at a time.
class LengthScreen {
 public:
  using Passes = std::span<const kernels::gpu::BatchPass>;
  struct Target {
    const kernels::gpu::HalfPair* samples;
    std::byte* memory;          // memory_bytes() of it
    std::uint32_t* list_count;  // zero
    cudaStream_t stream;
  };

  // Whether every detector of this length has a screen, and there are passes enough to repay it.
  [[nodiscard]] static bool suits(const Plan& plan, const LengthPlan& length);
  // What it holds beside its part of a lane.
  [[nodiscard]] static std::size_t own_bytes(const Plan& plan, const LengthPlan& length);

  // `plan` must outlive this. Batches are sized to fit `lane_bytes`, but have at least two passes.
  LengthScreen(const Plan& plan, const LengthPlan& length, std::size_t lane_bytes,
               const kernels::gpu::DeviceLimits& limits);

  [[nodiscard]] int batch_passes() const { return batch_passes_; }
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes(batch_passes_); }

  void start_block(const float2* flat_samples, cudaStream_t stream);
  // The passes at positions from `begin` up to `end`, on the card, in runs of neighbouring drift.
  // None if they had better be searched with no screen.
  std::vector<Passes> start_round(std::size_t begin, std::size_t end, const Collector& collector,
                                  const kernels::gpu::GaussianBar& gaussian_bar,
                                  cudaStream_t stream);
  // Queues one batch from one of those runs.
  void run(Passes passes, const Target& target, StageTimer& timer) const;
  // `stream` must be waiting for every batch.
  void send_count(cudaStream_t stream) const;
  // Waits for that count. The suspects are on the card.
  Passes finish_round();

 private:
  struct Buffers {
    float2* lag_rows;
    kernels::gpu::Interpolation interpolation;
    kernels::gpu::HalfPair* gaussian_filters;
    std::uint32_t* gaussian_bins;
  };

  [[nodiscard]] Buffers lay_out(device::Arena& arena, int passes) const;
  [[nodiscard]] std::size_t memory_bytes(int passes) const;

  const Plan& plan_;
  const LengthPlan& length_;
  kernels::gpu::DeviceLimits limits_;
  std::vector<kernels::gpu::BatchPass> by_drift_;
  int passes_per_base_;
  int batch_passes_ = 2;

  std::size_t round_passes_ = 0;
  bool resting_ = false;
  float spike_bar_ = 0, lag_bar_ = 0;
  kernels::gpu::GaussianBar gaussian_bar_{};

  kernels::gpu::DeviceBuffer<kernels::gpu::BatchPass> by_drift_on_card_;
  kernels::gpu::DeviceBuffer<kernels::gpu::TapFit> tap_fit_;
  kernels::gpu::DeviceBuffer<float> levels_;
  kernels::gpu::DeviceBuffer<std::uint32_t> count_and_marks_;
  kernels::gpu::DeviceBuffer<kernels::gpu::BatchPass> suspects_;
  kernels::gpu::PinnedBuffer<std::uint32_t> count_{1};
  kernels::gpu::Event counted_{cudaEventDisableTiming};
};

// The mean power of a flattened sample.
[[nodiscard]] inline float flat_sample_power(const Plan& plan) {
  return 2.0F / static_cast<float>(plan.flatten_chunk);
}

}  // namespace multibeam::engine
