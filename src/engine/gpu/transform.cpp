#include "src/engine/gpu/transform.h"

#include <algorithm>

#include "kernels/cuda/lags.h"

namespace multibeam::engine {

namespace gpu = kernels::gpu;

Transform::Transform(const Config& config, const gpu::DeviceLimits& limits) : config_{config} {
  const int length = config.fft_length;
  if (config.fused && gpu::fits_whole(length, limits)) {
    way_ = Way::whole;
  } else if (config.fused && gpu::fits_split(length)) {
    way_ = config.lags && length == gpu::fused_lags_length ? Way::split_with_lags : Way::split;
    row_bits_ = gpu::split_row_bits;
  }
  parts_ =
      way_ == Way::chain ? gpu::chain_parts(length) : gpu::fused_parts(length, length >> row_bits_);
  if (config.lags) lag_parts_ = lags_by_cufft() ? gpu::lag_parts(length) : gpu::fused_lag_parts();
}

void Transform::plan(int most_series) {
  const std::int64_t transforms = std::int64_t{most_series} * config_.spectra;
  if (way_ == Way::chain) fft_ = std::make_unique<gpu::FftPlan>(config_.fft_length, transforms);
  if (lags_by_cufft()) {
    lag_fft_ = std::make_unique<gpu::FftPlan>(config_.fft_length, transforms, CUFFT_R2C);
  }
}

Transform::Buffers Transform::lay_out(device::Arena& arena, int most_series) const {
  const std::size_t spectra = static_cast<std::size_t>(most_series) * config_.spectra;
  const std::size_t bins = spectra * config_.fft_length;
  const bool keeps_power = config_.power || lags_by_cufft();
  const std::size_t work_bytes =
      std::max(fft_ ? fft_->work_bytes() : 0, lag_fft_ ? lag_fft_->work_bytes() : 0);
  return {.power = {arena.take<float>(keeps_power ? bins : 0), row_bits_,
                    config_.fft_length >> row_bits_},
          .sum_max = arena.take<gpu::SumMax>(spectra),
          .lags = arena.take<gpu::SumMax>(config_.lags ? spectra : 0),
          .values = arena.take<float2>(way_ != Way::whole || config_.lags ? bins : 0),
          .ordered = arena.take<float>(lags_by_cufft() ? bins : 0),
          .parts = arena.take<gpu::SumMax>(parts_ > 1 ? spectra * parts_ : 0),
          .lag_parts = arena.take<gpu::SumMax>(spectra * lag_parts_),
          .fft_work = arena.take<std::byte>(work_bytes)};
}

void Transform::run(const gpu::Batch& batch, const float2* samples, const Buffers& buffers,
                    StageTimer& timer, cudaStream_t stream) const {
  const gpu::SpectraOut out{
      buffers.power, {parts_ > 1 ? buffers.parts : buffers.sum_max, parts_}, config_.least_peak};
  const auto last_stage = [&](const char* name, auto kernel, auto* input) {
    timer.stage(name, [&] {
      kernel(batch, input, out, stream);
      if (parts_ > 1) gpu::merge_parts(out.sum_max, batch.all_spectra(), buffers.sum_max, stream);
    });
  };
  if (way_ == Way::whole) {
    last_stage("chirp+fft+power+summax", gpu::transform_whole, samples);
  } else if (way_ == Way::chain) {
    timer.stage("chirp", [&] { gpu::chirp(batch, samples, buffers.values, stream); });
    timer.stage("fft", [&] { fft_->run(buffers.values, CUFFT_FORWARD, buffers.fft_work, stream); });
    last_stage("power+summax", gpu::power_sum_max, buffers.values);
  } else {
    timer.stage("chirp+fft",
                [&] { gpu::transform_columns(batch, samples, buffers.values, stream); });
    if (way_ == Way::split) {
      last_stage("fft+power+summax", gpu::transform_rows, buffers.values);
    } else {
      last_stage("fft+power+summax+autocorr", gpu::transform_rows_for_lags, buffers.values);
    }
  }
  if (config_.lags) timer.stage("autocorr", [&] { run_lags(batch, buffers, stream); });
}

void Transform::run_lags(const gpu::Batch& batch, const Buffers& buffers,
                         cudaStream_t stream) const {
  const gpu::SumMaxParts parts{buffers.lag_parts, lag_parts_};
  if (lags_by_cufft()) {
    gpu::order_for_dct(batch, buffers.power, buffers.ordered, stream);
    lag_fft_->run_real(buffers.ordered, buffers.values, buffers.fft_work, stream);
    gpu::finish_lags(batch, buffers.values, parts, stream);
  } else {
    gpu::finish_fused_lags(batch, buffers.values, parts, stream);
  }
  gpu::merge_parts(parts, batch.all_spectra(), buffers.lags, stream);
}

}  // namespace multibeam::engine
