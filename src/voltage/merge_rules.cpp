#include "src/voltage/merge_rules.h"

#include <algorithm>
#include <cmath>
#include <limits>

namespace multibeam::voltage {
namespace {

using io::Kind;

constexpr double main_lobe_bins = 1.5;
// The strong one may have been measured half a bin off, at 0.4 of its power.
constexpr double scalloping_margin = 2.5;
// Noise adds this much to the amplitude of one copy in a hundred million.
constexpr double noise_amplitude = 4.2;

// Of a Gaussian's many fits, the highest peak is seldom the one at the right time.
double strength_of(const io::Detection& detection) {
  double strength = detection.power;
  if (detection.kind == Kind::pulse) strength = detection.snr / detection.thresh;
  if (detection.kind == Kind::gaussian) strength = detection.null_chisqr / detection.chisqr;
  return std::isnan(strength) ? 0 : strength;
}

// The share of a tone's power that an FFT with no window puts this many bins away, at most.
double sidelobe_share(double bins) { return bins <= main_lobe_bins ? 1 : 0.15 / (bins * bins); }

// The power that a spike's signal gives in a spectrum of another length.
double power_at_resolution(const Trace& spike, double bandwidth_hz) {
  const double ratio = spike.bandwidth_hz / bandwidth_hz;
  return spike.strength * std::min(ratio, 1 / ratio);
}

}  // namespace

Trace trace_of(const io::Detection& detection) {
  return {detection.time_s,      detection.duration_s,   detection.frequency_hz,
          detection.drift_hz_s,  detection.bandwidth_hz, detection.delay_s,
          strength_of(detection)};
}

MergeRules::MergeRules(const engine::Plan& plan) : band_hz_{plan.shape.sample_rate_hz} {
  for (const engine::LengthPlan& length : plan.lengths) {
    if (!length.carriers) continue;
    carrier_adds_ = length.spectra * plan.shape.polarizations;
    carrier_threshold_ = length.carriers->threshold;
  }
}

// The closest that two tracks come while both last; infinite if they neither overlap nor touch.
double MergeRules::gap_hz(const Trace& a, const Trace& b) const {
  const double start_s = std::max(a.time_s - a.duration_s / 2, b.time_s - b.duration_s / 2);
  const double end_s = std::min(a.time_s + a.duration_s / 2, b.time_s + b.duration_s / 2);
  if (start_s - end_s > 0.5 / band_hz_) return std::numeric_limits<double>::infinity();
  const double middle_s = (start_s + end_s) / 2;
  double apart_hz = a.frequency_hz + a.drift_hz_s * (middle_s - a.time_s) -
                    (b.frequency_hz + b.drift_hz_s * (middle_s - b.time_s));
  if (std::abs(apart_hz) > band_hz_ / 2) apart_hz = std::remainder(apart_hz, band_hz_);
  const double closing_hz = std::abs((a.drift_hz_s - b.drift_hz_s) * (end_s - start_s)) / 2;
  return std::max(std::abs(apart_hz) - closing_hz, 0.0);
}

// The root of a sum of powers scatters alike whatever its mean. A copy had thousands of chances to
// be lucky and a false alarm billions, so it is allowed a little less than the threshold's margin.
bool MergeRules::noise_could_complete(const Trace& carrier, double leaked_mean) const {
  const double luck = 0.85 * (std::sqrt(carrier_threshold_) - 1);
  return std::sqrt(carrier.strength) <= std::sqrt(1 + leaked_mean) + luck;
}

bool MergeRules::are_neighbours(const Trace& a, const Trace& b) const {
  const double farthest_hz = std::abs(a.frequency_hz - b.frequency_hz) +
                             std::abs(a.drift_hz_s - b.drift_hz_s) * a.duration_s / 2;
  return farthest_hz <= neighbour_bins * a.bandwidth_hz &&
         gap_hz(a, b) <= main_lobe_bins * a.bandwidth_hz;
}

double MergeRules::reach_bins(Kind kind, const Trace& strong) {
  // A pulse's strength is in units of its threshold, not of the noise.
  const double power =
      kind == Kind::spike || kind == Kind::triplet ? strong.strength / 8 : strong.strength;
  return main_lobe_bins + std::sqrt(std::max(power, 0.0));
}

bool MergeRules::is_copy(Kind kind, const Trace& strong, const Trace& weak) const {
  if (kind == Kind::autocorr) {
    return std::abs(strong.time_s - weak.time_s) < strong.duration_s / 2 &&
           std::abs(strong.delay_s - weak.delay_s) * band_hz_ < 2.25;
  }
  const double bandwidth_hz = std::max(strong.bandwidth_hz, weak.bandwidth_hz);
  const double bins = gap_hz(strong, weak) / bandwidth_hz;
  if (!(bins <= reach_bins(kind, strong))) return false;
  const double share = scalloping_margin * sidelobe_share(bins);
  if (kind == Kind::spike) {
    const double leaked = share * power_at_resolution(strong, weak.bandwidth_hz);
    return std::sqrt(weak.strength) <= std::sqrt(leaked) + noise_amplitude;
  }
  if (kind == Kind::carrier) {
    // A track at another drift shares only the time that it takes to cross.
    const double crossed_bins =
        std::abs(strong.drift_hz_s - weak.drift_hz_s) * weak.duration_s / bandwidth_hz;
    return noise_could_complete(weak, share * (strong.strength - 1) / std::max(crossed_bins, 1.0));
  }
  return bins <= main_lobe_bins || weak.strength < strong.strength / 2;
}

bool MergeRules::rests_on_spike(const Trace& carrier, const Trace& spike) const {
  if (gap_hz(carrier, spike) > main_lobe_bins * spike.bandwidth_hz) return false;
  const double leaked = scalloping_margin * power_at_resolution(spike, carrier.bandwidth_hz);
  // A track at another drift only sweeps through a narrow spike.
  const double crossed_bins =
      std::abs(spike.drift_hz_s - carrier.drift_hz_s) * spike.duration_s / spike.bandwidth_hz;
  return noise_could_complete(carrier, leaked / std::max(crossed_bins / 2, 1.0) / carrier_adds_);
}

}  // namespace multibeam::voltage
