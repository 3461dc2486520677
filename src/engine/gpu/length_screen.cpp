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
constexpr int most_batch_passes = 4096;
// A base costs as much as one pass and a half in float32.
constexpr int fewest_passes_per_base = 4;

// The autocorrelation's screen needs each pass's own transform, and finds the spikes on its way.
bool interpolates(const LengthPlan& length) { return !length.autocorrelations || length.gaussians; }

// The most passes of neighbouring drift that lie near enough to their middle, wherever they start.
int passes_per_base(const Plan& plan, const LengthPlan& length) {
  std::vector<double> drifts_hz_s;
  drifts_hz_s.reserve(length.passes.size());
  for (const std::uint32_t pass : length.passes)
    drifts_hz_s.push_back(plan.passes[pass].drift_hz_s);
  std::ranges::sort(drifts_hz_s);
  const double bin_hz = plan.shape.sample_rate_hz / length.fft_length;
  const double span_hz_s =
      4 * gpu::widest_bend_turns(length.spectra, length.gaussians.has_value()) * bin_hz * bin_hz;
  std::size_t count = std::min<std::size_t>(drifts_hz_s.size(), most_batch_passes);
  for (std::size_t first = 0; first + count <= drifts_hz_s.size(); ++first) {
    while (drifts_hz_s[first + count - 1] - drifts_hz_s[first] > span_hz_s) --count;
  }
  return static_cast<int>(count);
}

std::vector<gpu::BatchPass> by_drift(const Plan& plan, const LengthPlan& length) {
  std::vector<gpu::BatchPass> passes = batch_passes_of(plan, length);
  std::ranges::sort(passes, {},
                    [&](const gpu::BatchPass& each) { return plan.passes[each.pass].drift_hz_s; });
  return passes;
}

const gpu::TapFit& tap_fit() {
  static const gpu::TapFit fit;
  return fit;
}

}  // namespace

std::vector<gpu::BatchPass> batch_passes_of(const Plan& plan, const LengthPlan& length) {
  std::vector<gpu::BatchPass> passes;
  passes.reserve(length.passes.size());
  for (const std::uint32_t position : length.passes) {
    passes.push_back(
        {kernels::chirp_factor(plan.passes[position].drift_hz_s, plan.shape.sample_rate_hz),
         position, static_cast<std::uint32_t>(passes.size())});
  }
  return passes;
}

bool LengthScreen::suits(const Plan& plan, const LengthPlan& length) {
  const auto& gaussians = length.gaussians;
  return length.passes.size() >= fewest_passes && length.fft_length >= gpu::shortest_screened &&
         gpu::fits_split(length.fft_length) && !length.triplets && !length.pulses &&
         !length.carriers &&  // their follow-up wants something of nearly every pass
         (!length.autocorrelations || length.fft_length == gpu::fused_lags_length) &&
         (!gaussians || (gaussians->points == gpu::screened_gaussian_points &&
                         gaussians->spectra_per_point <= gpu::most_screened_spectra_per_point)) &&
         (!interpolates(length) || passes_per_base(plan, length) >= fewest_passes_per_base);
}

std::size_t LengthScreen::own_bytes(const Plan& plan, const LengthPlan& length) {
  return sizeof(float) * plan.shape.polarizations * length.spectra + sizeof(gpu::TapFit) +
         (sizeof(std::uint32_t) + 2 * sizeof(gpu::BatchPass)) * (length.passes.size() + 1);
}

LengthScreen::LengthScreen(const Plan& plan, const LengthPlan& length, std::size_t lane_bytes,
                           const gpu::DeviceLimits& limits)
    : plan_{plan},
      length_{length},
      limits_{limits},
      by_drift_{by_drift(plan, length)},
      passes_per_base_{passes_per_base(plan, length)},
      by_drift_on_card_{std::span{std::as_const(by_drift_)}},
      tap_fit_{std::span{&tap_fit(), 1}},
      levels_{static_cast<std::size_t>(plan.shape.polarizations) * length.spectra},
      count_and_marks_{1 + length.passes.size()},
      suspects_{length.passes.size()} {
  const int most = std::min(static_cast<int>(length.passes.size()), most_batch_passes);
  while (batch_passes_ + 2 <= most && memory_bytes(batch_passes_ + 2) <= lane_bytes)
    batch_passes_ += 2;
}

LengthScreen::Buffers LengthScreen::lay_out(device::Arena& arena, int passes) const {
  const std::size_t polarizations = plan_.shape.polarizations;
  const std::size_t values = polarizations * plan_.shape.samples;  // of one pass
  const std::size_t made = interpolates(length_) ? passes : 0;
  const std::size_t fitted = length_.gaussians ? passes : 0;
  return {
      .lag_rows = arena.take<float2>(length_.autocorrelations ? passes / 2 * values : 0),
      .interpolation = {passes_per_base_, tap_fit_.data(),
                        arena.take<float2>((made + passes_per_base_ - 1) / passes_per_base_ *
                                           values),
                        arena.take<gpu::SpectrumTaps>(made * length_.spectra),
                        arena.take<gpu::HalfPair>(fitted * values / 2)},
      .gaussian_filters = arena.take<gpu::HalfPair>(fitted > 0 ? gpu::gaussian_filter_pairs : 0),
      .gaussian_bins = arena.take<std::uint32_t>(fitted * polarizations * length_.fft_length)};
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

std::vector<LengthScreen::Passes> LengthScreen::start_round(std::size_t begin, std::size_t end,
                                                            const Collector& collector,
                                                            const gpu::GaussianBar& gaussian_bar,
                                                            cudaStream_t stream) {
  round_passes_ = std::ranges::lower_bound(length_.passes, end) -
                  std::ranges::lower_bound(length_.passes, begin);
  if (std::exchange(resting_, false) || round_passes_ < fewest_round_passes) return {};
  const auto bar_of = [&](const auto& rule, Detector detector) {
    return rule ? std::min(rule->threshold, collector.score_to_beat(detector)) : INFINITY;
  };
  spike_bar_ = std::min(bar_of(length_.spikes, Detector::spike), gpu::highest_screened_peak);
  lag_bar_ = bar_of(length_.autocorrelations, Detector::autocorr);
  gaussian_bar_ = gaussian_bar;
  gpu::clear(count_and_marks_.data(), count_and_marks_.size(), stream);

  const auto is_in_round = [&](const gpu::BatchPass& each) {
    return each.pass >= begin && each.pass < end;
  };
  std::vector<Passes> runs;
  for (auto first = std::ranges::find_if(by_drift_, is_in_round); first != by_drift_.end();) {
    const auto last = std::find_if_not(first, by_drift_.end(), is_in_round);
    runs.emplace_back(by_drift_on_card_.data() + (first - by_drift_.begin()), last - first);
    first = std::find_if(last, by_drift_.end(), is_in_round);
  }
  return runs;
}

void LengthScreen::run(Passes passes, const Target& target, StageTimer& timer) const {
  const gpu::Batch batch{passes.data(),
                         static_cast<int>(passes.size()),
                         plan_.shape.polarizations,
                         length_.fft_length,
                         length_.spectra,
                         plan_.first_bin};
  device::Arena arena{target.memory};
  const Buffers buffers = lay_out(arena, batch_passes_);
  std::uint32_t* count = count_and_marks_.data();
  const gpu::RoughOut out{
      levels_.data(),
      spike_bar_,
      {count + 1 + (passes.data() - by_drift_on_card_.data()), suspects_.data(), count}};
  if (length_.autocorrelations) {
    timer.stage("screen autocorr", [&] {
      gpu::screen_spikes_for_lags(batch, target.samples, buffers.lag_rows, out, target.stream);
      gpu::screen_lags(batch, buffers.lag_rows, lag_bar_, out.suspects, target.stream);
    });
  }
  if (!interpolates(length_)) return;
  timer.stage("screen spike", [&] {
    gpu::screen_spikes(batch, target.samples, buffers.interpolation, out, target.stream);
  });
  if (const auto& rule = length_.gaussians) {
    timer.stage("screen gaussian", [&] {
      gpu::screen_gaussians(batch, buffers.interpolation.power, *rule, gaussian_bar_,
                            buffers.gaussian_filters, {buffers.gaussian_bins, target.list_count},
                            out.suspects, limits_, target.stream);
    });
  }
}

void LengthScreen::send_count(cudaStream_t stream) const {
  gpu::copy(count_and_marks_.data(), 1, count_.data(), stream);
  counted_.record(stream);
}

LengthScreen::Passes LengthScreen::finish_round() {
  counted_.finish();
  const std::size_t count = *count_.data();
  resting_ = 2 * count > round_passes_;  // the screen may cost half as much as the search
  return {suspects_.data(), count};
}

}  // namespace multibeam::engine
