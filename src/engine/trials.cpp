#include "src/engine/trials.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "src/engine/follow_plan.h"
#include "src/statistics/gamma.h"
#include "src/statistics/tails.h"

namespace multibeam::engine {
namespace {

using io::Kind;

// Separate peaks of noise in one bin's width, at the level where `adds` powers reach `sum`. This
// is Rice's rate of upcrossings, for the spectrum of an unwindowed FFT.
double peaks_per_bin(double adds, double sum) {
  return std::max(1.0, (sum - adds) * std::sqrt(std::numbers::pi / (3 * sum)));
}

// Neighbouring drift rates see much the same noise. However many are tried, a bin has only so many
// separate peaks over frequency and drift; a coarse grid samples them at random.
class DriftTrials {
 public:
  DriftTrials(const Plan& plan, const LengthPlan& length)
      : spectrum_s_{length.fft_length / plan.shape.sample_rate_hz},
        range_hz_s_{static_cast<double>(length.passes.size() - 1) * length.drift_step_hz_s} {}

  // `spread_s` is the rms distance of the summed spectra from their middle.
  [[nodiscard]] double independent(double rates, double peaks, double spread_s) const {
    // A wrong drift also smears each spectrum, as much as this spread would.
    const double smear_s = spectrum_s_ / std::sqrt(60.0);
    const double range_bins = range_hz_s_ * std::hypot(spread_s, smear_s) * spectrum_s_;
    return 1 / (1 / rates + 1 / (peaks * (1 + peaks * range_bins)));
  }

  // The two ends of a lag drift together, so noise at one lag changes more slowly with the rate.
  // The constant is fitted to searches of noise.
  [[nodiscard]] double independent_at_one_lag(double rates) const {
    constexpr double peaks_per_bin_of_smear = 6;
    return 1 /
           (1 / rates + 1 / (1 + peaks_per_bin_of_smear * range_hz_s_ * spectrum_s_ * spectrum_s_));
  }

 private:
  double spectrum_s_;
  double range_hz_s_;
};

double rms_spread(double duration) { return duration / std::sqrt(12.0); }

io::LengthTrials trials_at(const Plan& plan, const LengthPlan& length) {
  const double bins = length.fft_length;
  const double spectrum_s = bins / plan.shape.sample_rate_hz;
  const double width = length.windows.width;
  const double window_s = width * spectrum_s;
  const auto rates = static_cast<double>(length.passes.size());
  const double polarizations = plan.shape.polarizations;
  const DriftTrials drifts{plan, length};
  io::LengthTrials facts{.fft_length = length.fft_length, .window_spectra = width};
  const auto add = [&](Kind kind, double log_chance, double count) {
    if (count > 0) facts.trials.push_back({kind, log_chance, count});
  };

  if (length.spikes) {
    const double threshold = length.spikes->threshold;
    add(Kind::spike, statistics::log_chance_of_share(1, bins, threshold),
        polarizations * bins * length.spectra *
            drifts.independent(rates, peaks_per_bin(1, threshold), 0));
  }
  if (length.autocorrelations) {
    add(Kind::autocorr, statistics::log_chance_of_echo(length.autocorrelations->threshold),
        polarizations * length.spectra * bins / 2 * drifts.independent_at_one_lag(rates));
  }
  if (length.gaussians) {
    const kernels::GaussianRule& rule = *length.gaussians;
    // The chi-square tests pass or fail on small changes, which makes close trials independent.
    const double offsets = (rule.points - 2.0 * rule.edge) / std::max(rule.sigma / 4.0, 1.0);
    const double adds = (2.0 * rule.half_width + 1) * rule.spectra_per_point;
    const double peaks = 1.5 * peaks_per_bin(adds, adds * (1 + rule.peak_threshold));
    const double centre_s = adds * spectrum_s;
    const double count = bins * offsets * drifts.independent(rates, peaks, rms_spread(centre_s));
    facts.gaussians = {.points = rule.points,
                       .spectra_per_point = rule.spectra_per_point,
                       .half_width = rule.half_width,
                       .sigma = rule.sigma,
                       .power_threshold = rule.power_threshold,
                       .peak_threshold = rule.peak_threshold,
                       .chisqr_threshold = rule.chisqr_threshold,
                       .null_chisqr_threshold = rule.null_chisqr_threshold,
                       .count = polarizations * count};
  }
  if (length.triplets) {
    const double threshold = facts.triplet_threshold = length.triplets->threshold;
    // Overlapping windows share some of their triplets. An odd span has two middles.
    const double shared = std::pow(std::max(1 - length.windows.advance / width, 0.0), 2);
    const double windows = 1 + (length.windows.count - 1) * (1 - shared);
    add(Kind::triplet, statistics::log_chance_of_triplet(width, threshold, threshold),
        polarizations * bins * windows * 0.75 * width * width *
            drifts.independent(rates, peaks_per_bin(3, 3 * threshold), window_s / 7));
  }
  if (length.pulses) {
    const auto folded = static_cast<double>(std::ranges::count_if(
        length.passes, [&](std::uint32_t pass) { return plan.passes[pass].pulses; }));
    for (int first = kernels::fewest_first_adds; first <= kernels::most_first_adds; ++first) {
      const int longest = kernels::longest_span(length.windows.width, first);
      const int spans = longest - kernels::shortest_span(length.windows.width, first);
      const int first_bins = kernels::fold_bins(longest - spans / 2, first);
      for (int halvings = 0; halvings < length.pulses->levels && spans > 0; ++halvings) {
        const double adds = first << halvings;
        const double sum = adds * length.fold_limits[kernels::fold_limit_index(
                                      *length.pulses, first, first_bins, halvings)];
        if (!std::isfinite(sum)) continue;
        add(Kind::pulse, statistics::log_chance_of_share(adds, width, sum),
            polarizations * bins * length.windows.count * spans * (first_bins >> halvings) *
                drifts.independent(folded, peaks_per_bin(adds, sum), rms_spread(window_s)));
      }
    }
  }
  if (length.carriers) {
    const double adds = length.spectra * polarizations;
    const double sum = adds * length.carriers->threshold;
    const double slopes = 2.0 * length.carriers->steepest_slope_bins + 1;
    add(Kind::carrier, statistics::log_chance_of_sum(adds, sum),
        static_cast<double>(plan.curvatures_hz_s2.size()) * bins *
            drifts.independent(rates * slopes, peaks_per_bin(adds, sum),
                               rms_spread(plan.duration_s())));
    facts.limit_cn0_hz = limit_cn0_hz(plan);
    if (const auto& follow = plan.follow_up) {
      facts.followed = {
          Kind::carrier,
          statistics::log_chance_of_sum(polarizations, follow->rule.stages.back().threshold),
          follow->trials};
    }
  }
  return facts;
}

}  // namespace

std::vector<io::LengthTrials> trials_of(const Plan& plan) {
  std::vector<io::LengthTrials> lengths;
  lengths.reserve(plan.lengths.size());
  for (const LengthPlan& length : plan.lengths) lengths.push_back(trials_at(plan, length));
  return lengths;
}

}  // namespace multibeam::engine
