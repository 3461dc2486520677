#pragma once

#include <memory>

#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/spectra.h"
#include "src/device/arena.h"
#include "src/engine/gpu/stage_timer.h"

namespace multibeam::engine {

// Takes batches of one FFT length from samples to sum/max, by the fastest way that the card has.
class Transform {
 public:
  struct Config {
    int fft_length;
    int spectra;
    bool fused = true;
    bool power = false;    // keep the power array
    bool lags = false;     // also make the autocorrelation's sum/max
    float least_peak = 0;  // see SpectraOut
  };

  struct Buffers {
    kernels::gpu::PowerArray power;
    kernels::gpu::SumMax* sum_max;  // one a spectrum
    kernels::gpu::SumMax* lags;     // likewise
    float2* values;
    float* ordered;
    kernels::gpu::SumMax* parts;
    kernels::gpu::SumMax* lag_parts;
    std::byte* fft_work;
  };

  Transform(const Config& config, const kernels::gpu::DeviceLimits& limits);

  // Plans cuFFT, where it is used, for batches of up to this many series.
  void plan(int most_series);
  // A cuFFT plan serves one stream at a time.
  [[nodiscard]] bool uses_cufft() const { return way_ == Way::chain || lags_by_cufft(); }

  [[nodiscard]] Buffers lay_out(device::Arena& arena, int most_series) const;
  void run(const kernels::gpu::Batch& batch, const float2* samples, const Buffers& buffers,
           StageTimer& timer, cudaStream_t stream) const;

 private:
  enum class Way { whole, split, split_with_lags, chain };

  [[nodiscard]] bool lags_by_cufft() const { return config_.lags && way_ != Way::split_with_lags; }
  void run_lags(const kernels::gpu::Batch& batch, const Buffers& buffers,
                cudaStream_t stream) const;

  Config config_;
  Way way_ = Way::chain;
  int row_bits_ = 0;
  int parts_ = 0;
  int lag_parts_ = 0;
  std::unique_ptr<kernels::gpu::FftPlan> fft_;
  std::unique_ptr<kernels::gpu::FftPlan> lag_fft_;
};

}  // namespace multibeam::engine
