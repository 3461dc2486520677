#pragma once

#include <cstdint>
#include <span>

#include "kernels/cuda/screen.h"
#include "src/device/arena.h"
#include "src/engine/collector.h"
#include "src/engine/gpu/stage_timer.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

// Runs the screen of kernels/cuda/screen.h at one FFT length, a round at a time.
class LengthScreen {
 public:
  struct Target {
    const kernels::gpu::HalfPair* samples;
    std::byte* memory;          // memory_bytes() of it
    std::uint32_t* list_count;  // zero
    cudaStream_t stream;
  };

  // Whether every detector of this length has a screen, and there are passes enough to repay it.
  [[nodiscard]] static bool suits(const LengthPlan& length);
  // What it holds beside its part of a lane.
  [[nodiscard]] static std::size_t own_bytes(const Plan& plan, const LengthPlan& length);

  // `plan` must outlive this. Batches are sized to fit `lane_bytes`, but have at least two passes.
  LengthScreen(const Plan& plan, const LengthPlan& length, std::size_t lane_bytes,
               const kernels::gpu::DeviceLimits& limits);

  [[nodiscard]] int batch_passes() const { return batch_passes_; }
  [[nodiscard]] std::size_t memory_bytes() const { return memory_bytes(batch_passes_); }

  void start_block(const float2* flat_samples, cudaStream_t stream);
  // False if these passes had better be searched with no screen.
  bool start_round(std::span<const kernels::gpu::BatchPass> passes, const Collector& collector,
                   const kernels::gpu::GaussianBar& gaussian_bar, cudaStream_t stream);
  // Queues one batch of the round's passes.
  void run(std::span<const kernels::gpu::BatchPass> passes, const Target& target,
           StageTimer& timer) const;
  // `stream` must be waiting for every batch.
  void send_count(cudaStream_t stream) const;
  // Waits for that count. The suspects are on the card.
  std::span<const kernels::gpu::BatchPass> finish_round();

 private:
  struct Buffers {
    float2* rows;
    kernels::gpu::HalfPair* power;
    kernels::gpu::HalfPair* gaussian_filters;
    std::uint32_t* gaussian_bins;
  };

  [[nodiscard]] Buffers lay_out(device::Arena& arena, int passes) const;
  [[nodiscard]] std::size_t memory_bytes(int passes) const;

  const Plan& plan_;
  const LengthPlan& length_;
  kernels::gpu::DeviceLimits limits_;
  bool whole_;
  int batch_passes_ = 2;

  std::span<const kernels::gpu::BatchPass> round_;
  bool resting_ = false;
  float spike_bar_ = 0, lag_bar_ = 0;
  kernels::gpu::GaussianBar gaussian_bar_{};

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
