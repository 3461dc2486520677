#include "src/engine/collector.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <tuple>
#include <utility>

#include "kernels/hit_order.h"

namespace multibeam::engine {
namespace {

using kernels::Detector;
using kernels::Hit;

std::size_t slot_of(Detector detector) { return static_cast<std::size_t>(detector); }

void describe_gaussian(const Hit& hit, const kernels::GaussianRule& rule, double block_s,
                       io::Detection& found) {
  const double point_s = block_s / rule.points;
  found.kind = io::Kind::gaussian;
  found.time_s = (hit.place + 0.5) * point_s;
  found.duration_s = 2 * rule.sigma * point_s;
  found.sigma = rule.sigma;
  found.chisqr = hit.gaussian.chisqr;
  found.null_chisqr = hit.gaussian.null_chisqr;
  found.max_power = hit.gaussian.max_power;
  found.profile_bins = rule.points;
}

void describe_triplet(const Hit& hit, const kernels::Windows& windows, double spectrum_s,
                      io::Detection& found) {
  const int start = kernels::window_start(windows, static_cast<int>(hit.place));
  const int span = hit.triplet.last - hit.triplet.first;
  found.kind = io::Kind::triplet;
  found.time_s = (start + hit.triplet.first + span / 2.0 + 0.5) * spectrum_s;
  found.duration_s = (span + 1) * spectrum_s;
  found.period_s = span / 2.0 * spectrum_s;
}

void describe_pulse(const Hit& hit, const kernels::Windows& windows, double spectrum_s,
                    io::Detection& found) {
  const Hit::Pulse& fold = hit.pulse;
  const int middle =
      kernels::window_start(windows, static_cast<int>(hit.place)) + windows.width / 2;
  const double root_adds = std::sqrt(fold.first_adds << fold.halvings);
  found.kind = io::Kind::pulse;
  found.time_s = (middle + 0.5) * spectrum_s;
  found.duration_s = windows.width * spectrum_s;
  found.period_s = std::ldexp(fold.span / (fold.first_adds - 1.0), -fold.halvings) * spectrum_s;
  found.snr = hit.power * root_adds;
  found.thresh = (fold.limit - 1) * root_adds;
  found.profile_bins = kernels::fold_bins(fold.span, fold.first_adds) >> fold.halvings;
}

io::Detection describe(const Plan& plan, const Hit& hit, std::span<const std::uint8_t> profiles) {
  const LengthPlan& length = plan.length_of(hit.pass);
  const double spectrum_s = length.fft_length / plan.shape.sample_rate_hz;
  io::Detection found{
      .polarization = hit.polarization,
      .time_s = (hit.place + 0.5) * spectrum_s,
      .start_frequency_hz = bin_frequency_hz(plan.shape, length.fft_length, hit.bin),
      .drift_hz_s = plan.passes[hit.pass].drift_hz_s,
      .fft_length = length.fft_length,
      .bandwidth_hz = 1 / spectrum_s,
      .power = hit.power,
      .duration_s = spectrum_s,
      .mean_power = 1,
      .score = hit.score};
  switch (hit.detector) {
    case Detector::spike:
      break;
    case Detector::autocorr:
      found.kind = io::Kind::autocorr;
      found.start_frequency_hz = 0;
      found.delay_s = hit.bin / (2 * plan.shape.sample_rate_hz);
      break;
    case Detector::gaussian:
      if (length.gaussians) describe_gaussian(hit, *length.gaussians, plan.duration_s(), found);
      found.mean_power = hit.mean_power;
      break;
    case Detector::triplet:
      describe_triplet(hit, length.windows, spectrum_s, found);
      found.mean_power = hit.mean_power;
      break;
    case Detector::pulse:
      describe_pulse(hit, length.windows, spectrum_s, found);
      found.mean_power = hit.mean_power;
      break;
    case Detector::carrier: {
      const double travel_hz = hit.carrier.slope_bins * found.bandwidth_hz;
      found.kind = io::Kind::carrier;
      found.polarization = plan.shape.polarizations > 1 ? io::summed_polarizations : 0;
      found.duration_s = plan.duration_s();
      found.time_s = found.duration_s / 2;
      found.start_frequency_hz -= travel_hz / 2;
      found.drift_hz_s += travel_hz / found.duration_s;
      break;
    }
  }
  found.frequency_hz =
      wrap_into_band_hz(plan.shape, found.start_frequency_hz + found.drift_hz_s * found.time_s);
  const auto profile = profiles.begin() + hit.profile_start;
  if (hit.profile_size > 0) found.profile.assign(profile, profile + hit.profile_size);
  return found;
}

}  // namespace

Collector::Collector(const Plan& plan, const SearchCallbacks& callbacks)
    : plan_{plan}, callbacks_{callbacks} {
  best_scores_[slot_of(Detector::gaussian)] = kernels::gaussian_score_floor;
  for (const LengthPlan& length : plan.lengths) {
    if (length.pulses) best_scores_[slot_of(Detector::pulse)] = length.pulses->display_threshold;
  }
}

void Collector::add(kernels::HitBatch& batch) {
  std::ranges::sort(batch.hits, kernels::comes_before);
  add_sorted(batch.hits, batch.profiles);
  batch.hits.clear();
  batch.profiles.clear();
}

void Collector::add_sorted(std::span<const Hit> hits, std::span<const std::uint8_t> profiles) {
  constexpr std::size_t most_at_a_time = 1 << 12;
  std::vector<io::Detection> found;
  for (const Hit& hit : hits) {
    if (outcome_.overflowed) break;
    float& best_score = best_scores_[slot_of(hit.detector)];
    if (hit.score > (hit.reported ? best_score : score_to_beat(hit.detector))) {
      best_score = hit.score;
      const io::Detection best = describe(plan_, hit, profiles);
      outcome_.best[io::index_of(best.kind)] = best;
    }
    if (!hit.reported) continue;
    gaussian_reported_ |= hit.detector == Detector::gaussian;
    if (found.empty()) found.reserve(std::min(hits.size(), most_at_a_time));
    found.push_back(describe(plan_, hit, profiles));
    outcome_.overflowed = ++reported_ == plan_.max_signals;
    if (found.size() == most_at_a_time) callbacks_.found(std::exchange(found, {}));
  }
  if (!found.empty()) callbacks_.found(std::move(found));
}

void Collector::add_followed(std::vector<kernels::Followed> followed) {
  const kernels::FollowRule& rule = plan_.follow_up.value().rule;
  std::ranges::sort(followed, {}, [](const kernels::Followed& each) {
    return std::tuple{each.model.channel, each.model.drift, each.model.curvature, each.first_power};
  });
  const double frame_s = rule.shape.hop / plan_.shape.sample_rate_hz;
  const double channel_hz = 0.5 / frame_s;
  const double block_s = plan_.duration_s();
  const float threshold = plan_.lengths.back().carriers.value().threshold;
  const bool fits_curvature =
      std::ranges::any_of(rule.stages.back().offsets,
                          [](const kernels::PhaseModel& each) { return each.curvature != 0; });
  std::vector<io::Detection> found;
  for (const auto& [model, first_power, sum, block] : followed) {
    io::Detection& row = found.emplace_back(
        io::Detection{.kind = io::Kind::carrier,
                      .polarization = plan_.shape.polarizations > 1 ? io::summed_polarizations : 0,
                      .time_s = block_s / 2,
                      .frequency_hz = wrap_into_band_hz(plan_.shape, model.channel * channel_hz),
                      .drift_hz_s = model.drift * channel_hz / frame_s,
                      .fft_length = rule.fft_length,
                      .bandwidth_hz = plan_.shape.sample_rate_hz / rule.fft_length,
                      .power = first_power,
                      .duration_s = block_s,
                      .mean_power = 1,
                      .score = first_power,
                      .coherent_power = double{sum} / plan_.shape.polarizations});
    if (first_power <= threshold) row.origin = io::Origin::follow_up;
    row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
    if (fits_curvature) row.curvature_hz_s2 = model.curvature * channel_hz / (frame_s * frame_s);
  }
  if (!found.empty()) callbacks_.found(std::move(found));
}

float Collector::score_to_beat(Detector detector) const {
  if (detector == Detector::gaussian && gaussian_reported_) {
    return std::numeric_limits<float>::infinity();
  }
  return best_scores_[slot_of(detector)];
}

BlockOutcome Collector::outcome() const {
  return outcome_.overflowed ? BlockOutcome{.overflowed = true} : outcome_;
}

}  // namespace multibeam::engine
