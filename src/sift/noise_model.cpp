#include "src/sift/noise_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "src/engine/gamma.h"
#include "src/engine/workload_plan.h"

namespace multibeam::sift {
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
  DriftTrials(const engine::Plan& plan, const engine::LengthPlan& length)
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

io::Workload without_count(io::Workload workload) {
  workload.blocks = 0;
  return workload;
}

}  // namespace

NoiseModel::NoiseModel(const io::RunRecord& record) {
  std::vector<io::Workload> distinct;
  std::vector<double> blocks;
  for (const io::InputRecord& input : record.inputs) {
    std::vector<std::size_t>& own = plans_of_input_.emplace_back();
    for (const io::Workload& workload : input.workloads) {
      const io::Workload key = without_count(workload);
      own.push_back(std::ranges::find(distinct, key) - distinct.begin());
      if (own.back() == distinct.size()) distinct.push_back(key);
      blocks.resize(distinct.size());
      if (!input.off_source) blocks[own.back()] += workload.blocks;
    }
  }
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    const engine::Plan plan = engine::plan_of(distinct[index]);
    std::vector<Length>& lengths = plans_.emplace_back();
    for (const engine::LengthPlan& length : plan.lengths) {
      add_length(plan, length, blocks[index], lengths.emplace_back());
    }
    knows_trials_ |= blocks[index] > 0;
  }
  for (const Kind kind : io::all_kinds) {
    std::vector<Trials>& trials = trials_[io::index_of(kind)];
    std::ranges::sort(trials, {}, [](const Trials& each) {
      return std::pair{each.log_chance, each.count};
    });
    double count = 0;
    for (std::size_t i = trials.size(); i > 0; --i) {
      trials[i - 1].count_from_here = count += trials[i - 1].count;
    }
    double& expected = expected_[io::index_of(kind)];
    for (Trials& each : trials) {
      each.expected_before = expected;
      expected += each.count * std::exp(each.log_chance);
    }
  }
}

void NoiseModel::add_length(const engine::Plan& plan, const engine::LengthPlan& length,
                            double blocks, Length& facts) {
  const double bins = length.fft_length;
  const double spectrum_s = bins / plan.shape.sample_rate_hz;
  const double width = length.windows.width;
  const double window_s = width * spectrum_s;
  const auto rates = static_cast<double>(length.passes.size());
  const double polarizations = plan.shape.polarizations;
  const double streams = blocks * polarizations;
  const DriftTrials drifts{plan, length};
  const auto add = [&](Kind kind, double log_chance, double count) {
    if (count > 0) trials_[io::index_of(kind)].push_back({log_chance, count});
  };
  facts = {.fft_length = length.fft_length,
           .bin_hz = 1 / spectrum_s,
           .polarizations = plan.shape.polarizations,
           .window_spectra = width};

  if (length.spikes) {
    const double threshold = length.spikes->threshold;
    add(Kind::spike, log_chance_of_share(1, bins, threshold),
        streams * bins * length.spectra *
            drifts.independent(rates, peaks_per_bin(1, threshold), 0));
  }
  if (length.autocorrelations) {
    add(Kind::autocorr, log_chance_of_echo(length.autocorrelations->threshold),
        streams * length.spectra * bins / 2 * drifts.independent_at_one_lag(rates));
  }
  if (length.gaussians) {
    const kernels::GaussianRule& rule = *length.gaussians;
    // The chi-square tests pass or fail on small changes, which makes close trials independent.
    const double offsets = (rule.points - 2.0 * rule.edge) / std::max(rule.sigma / 4.0, 1.0);
    const double adds = (2.0 * rule.half_width + 1) * rule.spectra_per_point;
    const double peaks = 1.5 * peaks_per_bin(adds, adds * (1 + rule.peak_threshold));
    const double centre_s = adds * spectrum_s;
    const double count = bins * offsets * drifts.independent(rates, peaks, rms_spread(centre_s));
    const bool noise_can_pass =
        count * std::exp(log_chance_of_bump(rule, rule.peak_threshold)) > 1e-3;
    const GaussianTail& tail = facts.gaussians.emplace(rule, noise_can_pass);
    add(Kind::gaussian, tail.log_chance(rule.peak_threshold), streams * count);
  }
  if (length.triplets) {
    const double threshold = facts.triplet_threshold = length.triplets->threshold;
    // Overlapping windows share some of their triplets. An odd span has two middles.
    const double shared = std::pow(std::max(1 - length.windows.advance / width, 0.0), 2);
    const double windows = 1 + (length.windows.count - 1) * (1 - shared);
    add(Kind::triplet, log_chance_of_triplet(width, threshold, threshold),
        streams * bins * windows * 0.75 * width * width *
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
        add(Kind::pulse, log_chance_of_share(adds, width, sum),
            streams * bins * length.windows.count * spans * (first_bins >> halvings) *
                drifts.independent(folded, peaks_per_bin(adds, sum), rms_spread(window_s)));
      }
    }
  }
  if (length.carriers) {
    const double adds = length.spectra * polarizations;
    const double sum = adds * length.carriers->threshold;
    const double slopes = 2.0 * length.carriers->steepest_slope_bins + 1;
    add(Kind::carrier, engine::log_chance_of_sum(adds, sum),
        blocks * bins *
            drifts.independent(rates * slopes, peaks_per_bin(adds, sum),
                               rms_spread(plan.duration_s())));
  }
}

double NoiseModel::expected(Kind kind) const { return expected_[io::index_of(kind)]; }

const NoiseModel::Length* NoiseModel::length_of(const io::Detection& row) const {
  if (row.input < 0 || std::cmp_greater_equal(row.input, plans_of_input_.size())) return nullptr;
  const Length* nearest = nullptr;
  const auto miss = [&](const Length& length) {
    return std::abs(length.bin_hz - row.bandwidth_hz);
  };
  for (const std::size_t plan : plans_of_input_[row.input]) {
    for (const Length& length : plans_[plan]) {
      if (length.fft_length != row.fft_length) continue;
      if (nearest == nullptr || miss(length) < miss(*nearest)) nearest = &length;
    }
  }
  return nearest;
}

double NoiseModel::log_chance(const io::Detection& row) const {
  const Length* length = row.kind == Kind::spike ? nullptr : length_of(row);
  const double spectra =
      std::max(row.duration_s * (length != nullptr ? length->bin_hz : row.bandwidth_hz), 1.0);
  switch (row.kind) {
    case Kind::spike:
      return std::min(log_chance_of_share(1, static_cast<double>(row.fft_length), row.power),
                      -row.power);
    case Kind::autocorr:
      return log_chance_of_echo(row.power);
    case Kind::gaussian: {
      const double peak = row.mean_power > 0 ? row.power / row.mean_power : row.power;
      if (length == nullptr || !length->gaussians) {
        return engine::log_chance_of_sum(spectra, spectra * (1 + peak));
      }
      return length->gaussians->log_chance(peak);
    }
    case Kind::pulse: {
      const double adds = row.snr > 0 ? std::pow(row.snr / row.power, 2) : 3;
      const double sum = adds * (1 + row.power);
      return length != nullptr ? log_chance_of_share(adds, length->window_spectra, sum)
                               : engine::log_chance_of_sum(adds, sum);
    }
    case Kind::triplet:
      if (length == nullptr) return -row.power;
      return log_chance_of_triplet(length->window_spectra, length->triplet_threshold, row.power);
    case Kind::carrier: {
      const bool summed = row.polarization == io::summed_polarizations;
      const double adds = spectra * (!summed ? 1 : length != nullptr ? length->polarizations : 2);
      return engine::log_chance_of_sum(adds, adds * row.power);
    }
  }
  return 0;
}

// A trial counts in full only if its threshold would have let this strength through.
double NoiseModel::log_expected(Kind kind, double log_chance) const {
  const std::vector<Trials>& trials = trials_[io::index_of(kind)];
  if (trials.empty()) return log_chance;
  auto first = std::ranges::lower_bound(trials, log_chance, {}, &Trials::log_chance);
  if (first == trials.end()) --first;
  if (first->expected_before == 0) return log_chance + std::log(first->count_from_here);
  return std::log(first->expected_before + first->count_from_here * std::exp(log_chance));
}

// Strengths of different kinds are equal if noise reaches them equally often. So each other kind
// adds as many false alarms as the row's own, or all that it has.
double NoiseModel::significance(const io::Detection& row) const {
  const double log_own = log_expected(row.kind, row.power > 0 ? log_chance(row) : 0);
  const double own = std::exp(log_own);
  double kinds = 1;
  for (const Kind kind : io::all_kinds) {
    const double all = expected(kind);
    if (kind != row.kind && all > 0) kinds += all >= own ? 1 : all / own;
  }
  return -(log_own + std::log(kinds)) / std::numbers::ln10;
}

}  // namespace multibeam::sift
