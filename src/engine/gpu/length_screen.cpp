#include "src/engine/gpu/length_screen.h"

#include <algorithm>
#include <utility>

#include "kernels/cuda/spectra.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;
using kernels::Detector;

constexpr std::size_t fewest_passes = 256;
constexpr std::size_t fewest_round_passes = 16;
constexpr std::size_t most_batch_twins = 2048;

}  // namespace

bool LengthScreen::suits(const LengthPlan& length) {
  const auto& gaussians = length.gaussians;
  return length.passes.size() >= fewest_passes && length.fft_length >= gpu::shortest_screened &&
         gpu::fits_split(length.fft_length) && !length.triplets && !length.pulses &&
         !length.carriers &&  // their follow-up wants something of nearly every pass
         (!length.autocorrelations || length.fft_length == gpu::fused_lags_length) &&
         (!gaussians || (gaussians->points == gpu::screened_gaussian_points &&
                         gaussians->spectra_per_point <= gpu::most_screened_spectra_per_point));
}

std::size_t LengthScreen::own_bytes(const Plan& plan, const LengthPlan& length) {
  return sizeof(float) * plan.shape.polarizations * length.spectra +
         (sizeof(std::uint32_t) + sizeof(gpu::BatchPass)) * (length.passes.size() + 1);
}

LengthScreen::LengthScreen(const Plan& plan, const LengthPlan& length, std::size_t lane_bytes,
                           const gpu::DeviceLimits& limits)
    : plan_{plan},
      length_{length},
      limits_{limits},
      whole_{gpu::fits_whole(length.fft_length, limits)},
      levels_{static_cast<std::size_t>(plan.shape.polarizations) * length.spectra},
      count_and_marks_{1 + length.passes.size()},
      suspects_{length.passes.size()} {
  const std::size_t twin_bytes = std::max<std::size_t>(memory_bytes(4) - memory_bytes(2), 1);
  const std::size_t spare_bytes = lane_bytes - std::min(lane_bytes, memory_bytes(2));
  batch_passes_ = 2 * static_cast<int>(std::min({length.passes.size() / 2,
                                                 1 + spare_bytes / twin_bytes, most_batch_twins}));
}

LengthScreen::Buffers LengthScreen::lay_out(device::Arena& arena, int passes) const {
  const auto series = static_cast<std::size_t>(passes / 2) * plan_.shape.polarizations;
  const std::size_t values = series * plan_.shape.samples;
  const bool fits = length_.gaussians.has_value();
  return {.rows = arena.take<float2>(whole_ ? 0 : values),
          .power = arena.take<gpu::HalfPair>(fits ? values : 0),
          .gaussian_filters = arena.take<gpu::HalfPair>(fits ? gpu::gaussian_filter_pairs : 0),
          .gaussian_bins = arena.take<std::uint32_t>(fits ? 2 * series * length_.fft_length : 0)};
}

std::size_t LengthScreen::memory_bytes(int passes) const {
  device::Arena counter;
  static_cast<void>(lay_out(counter, passes));
  return counter.used_bytes();
}

void LengthScreen::start_block(const float2* flat_samples, cudaStream_t stream) {
  gpu::measure_levels(flat_samples, static_cast<int>(levels_.size()), length_.fft_length,
                      flat_sample_power(plan_), levels_.data(), stream);
  resting_ = true;  // with no scores to beat yet, every pass would be a suspect
}

bool LengthScreen::start_round(std::span<const gpu::BatchPass> passes, const Collector& collector,
                               const gpu::GaussianBar& gaussian_bar, cudaStream_t stream) {
  if (std::exchange(resting_, false) || passes.size() < fewest_round_passes) return false;
  const auto bar_of = [&](const auto& rule, Detector detector) {
    return rule ? std::min(rule->threshold, collector.score_to_beat(detector)) : INFINITY;
  };
  spike_bar_ = std::min(bar_of(length_.spikes, Detector::spike), gpu::highest_screened_peak);
  lag_bar_ = bar_of(length_.autocorrelations, Detector::autocorr);
  gaussian_bar_ = gaussian_bar;
  round_ = passes;
  gpu::clear(count_and_marks_.data(), 1 + passes.size(), stream);
  return true;
}

void LengthScreen::run(std::span<const gpu::BatchPass> passes, const Target& target,
                       StageTimer& timer) const {
  const gpu::Batch batch{passes.data(),
                         static_cast<int>(passes.size()),
                         plan_.shape.polarizations,
                         length_.fft_length,
                         length_.spectra,
                         plan_.first_bin};
  device::Arena arena{target.memory};
  const Buffers buffers = lay_out(arena, batch_passes_);
  std::uint32_t* count = count_and_marks_.data();
  const gpu::RoughOut out{buffers.power,
                          levels_.data(),
                          spike_bar_,
                          {count + 1 + (passes.data() - round_.data()), suspects_.data(), count}};
  const bool lags = length_.autocorrelations.has_value();
  timer.stage(whole_ ? "screen whole" : "screen split", [&] {
    if (whole_) return gpu::screen_whole(batch, target.samples, out, target.stream);
    gpu::screen_split(batch, target.samples, buffers.rows, lags, out, target.stream);
    if (lags) gpu::screen_lags(batch, buffers.rows, lag_bar_, out.suspects, target.stream);
  });
  if (const auto& rule = length_.gaussians) {
    timer.stage("screen gaussian", [&] {
      gpu::screen_gaussians(batch, out, *rule, gaussian_bar_, buffers.gaussian_filters,
                            {buffers.gaussian_bins, target.list_count}, limits_, target.stream);
    });
  }
}

void LengthScreen::send_count(cudaStream_t stream) const {
  gpu::copy(count_and_marks_.data(), 1, count_.data(), stream);
  counted_.record(stream);
}

std::span<const gpu::BatchPass> LengthScreen::finish_round() {
  counted_.finish();
  const std::size_t count = *count_.data();
  resting_ = 2 * count > round_.size();  // the screen costs half as much as the search
  return {suspects_.data(), count};
}

}  // namespace multibeam::engine
