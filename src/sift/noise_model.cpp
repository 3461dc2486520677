#include "src/sift/noise_model.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <utility>

#include "io/error.h"
#include "io/kind_table.h"
#include "src/statistics/gamma.h"

namespace multibeam::sift {
namespace {

using io::Kind;
using io::Tail;
using statistics::log_chance_of_echo;
using statistics::log_chance_of_share;
using statistics::log_chance_of_sum;
using statistics::log_chance_of_triplet;

statistics::GaussianTail tail_of(const io::GaussianTrials& trials, int polarizations) {
  if (trials.points < 1 || trials.points > 1 << 12 || trials.spectra_per_point < 1 ||
      trials.half_width < 0 || trials.half_width > trials.points || !(trials.sigma > 0) ||
      !(trials.peak_threshold > 0) || trials.peak_threshold > 1e30) {
    throw io::InputError{"the record of the run has impossible Gaussian trials; search again"};
  }
  const kernels::GaussianRule rule{
      .points = trials.points,
      .spectra_per_point = trials.spectra_per_point,
      .half_width = trials.half_width,
      .sigma = static_cast<float>(trials.sigma),
      .power_threshold = static_cast<float>(trials.power_threshold),
      .peak_threshold = static_cast<float>(trials.peak_threshold),
      .chisqr_threshold = static_cast<float>(trials.chisqr_threshold),
      .null_chisqr_threshold = static_cast<float>(trials.null_chisqr_threshold)};
  const double bumps = trials.count / polarizations *
                       std::exp(statistics::log_chance_of_bump(rule, rule.peak_threshold));
  return {rule, bumps > 1e-3};
}

}  // namespace

NoiseModel::NoiseModel(const io::RunRecord& record) {
  std::vector<const io::Workload*> distinct;
  std::vector<double> blocks;
  for (const io::InputRecord& input : record.inputs) {
    Input& own = inputs_.emplace_back(Input{.scored = input.carrier_trials > 0});
    for (const io::Workload& workload : input.workloads) {
      const auto known = std::ranges::find_if(
          distinct, [&](const io::Workload* each) { return io::same_plan(*each, workload); });
      own.plans.push_back(known - distinct.begin());
      if (known == distinct.end()) distinct.push_back(&workload);
      blocks.resize(distinct.size());
      if (!input.off_source) blocks[own.plans.back()] += workload.blocks;
    }
    // Counted as if it had no threshold, which only matters to rows that noise makes in plenty.
    if (!input.off_source) add_trials(io::index_of(Kind::carrier), 0, input.carrier_trials);
  }
  for (std::size_t index = 0; index < distinct.size(); ++index) {
    add_plan(*distinct[index], blocks[index]);
  }
  for (std::size_t sort = 0; sort <= followed; ++sort) {
    std::vector<Trials>& trials = trials_[sort];
    std::ranges::sort(trials, {}, [](const Trials& each) {
      return std::pair{each.log_chance, each.count};
    });
    double count = 0;
    for (std::size_t i = trials.size(); i > 0; --i) {
      trials[i - 1].count_from_here = count += trials[i - 1].count;
    }
    double& expected = expected_[sort];
    for (Trials& each : trials) {
      each.expected_before = expected;
      expected += each.count * std::exp(each.log_chance);
    }
  }
}

void NoiseModel::add_trials(std::size_t sort, double log_chance, double count) {
  if (!(count > 0) || !(log_chance <= 0)) return;
  trials_[sort].push_back({log_chance, count});
  knows_trials_ = true;
}

void NoiseModel::add_plan(const io::Workload& workload, double blocks) {
  std::vector<Length>& lengths = plans_.emplace_back();
  for (const io::LengthTrials& length : workload.lengths) {
    Length& facts = lengths.emplace_back(
        Length{.fft_length = length.fft_length,
               .bin_hz = workload.sample_rate_hz / static_cast<double>(length.fft_length),
               .polarizations = workload.polarizations,
               .window_spectra = length.window_spectra,
               .triplet_threshold = length.triplet_threshold});
    for (const io::Trials& trials : length.trials) {
      add_trials(io::index_of(trials.kind), trials.log_chance, blocks * trials.count);
    }
    if (const auto& last = length.followed)
      add_trials(followed, last->log_chance, blocks * last->count);
    if (const auto& gaussians = length.gaussians) {
      const auto& tail = facts.gaussians.emplace(tail_of(*gaussians, workload.polarizations));
      add_trials(io::index_of(Kind::gaussian), tail.log_chance(gaussians->peak_threshold),
                 blocks * gaussians->count);
    }
  }
}

double NoiseModel::expected(Kind kind) const { return expected_[io::index_of(kind)]; }

const NoiseModel::Length* NoiseModel::length_of(const io::Detection& row) const {
  if (row.input < 0 || row.input >= std::ssize(inputs_)) return nullptr;
  const Length* nearest = nullptr;
  const auto miss = [&](const Length& length) {
    return std::abs(length.bin_hz - row.bandwidth_hz);
  };
  for (const std::size_t plan : inputs_[row.input].plans) {
    for (const Length& length : plans_[plan]) {
      if (length.fft_length != row.fft_length) continue;
      if (nearest == nullptr || miss(length) < miss(*nearest)) nearest = &length;
    }
  }
  return nearest;
}

double NoiseModel::log_chance(const io::Detection& row) const {
  const Tail tail = io::traits_of(row.kind).tail;
  const Length* length = tail == Tail::share_of_spectrum ? nullptr : length_of(row);
  const double spectra =
      std::max(row.duration_s * (length != nullptr ? length->bin_hz : row.bandwidth_hz), 1.0);
  const double excess = io::excess_of(row);
  switch (tail) {
    case Tail::share_of_spectrum:
      return std::min(log_chance_of_share(1, static_cast<double>(row.fft_length), row.power),
                      -row.power);
    case Tail::echo:
      return log_chance_of_echo(row.power);
    case Tail::bump:
      if (length != nullptr && length->gaussians) return length->gaussians->log_chance(excess);
      return log_chance_of_sum(spectra, spectra * (1 + excess));
    case Tail::share_of_window: {
      const double adds = io::pulses_in(row);
      const double sum = adds * (1 + excess);
      return length != nullptr ? log_chance_of_share(adds, length->window_spectra, sum)
                               : log_chance_of_sum(adds, sum);
    }
    case Tail::triplet:
      if (length == nullptr) return -row.power;
      return log_chance_of_triplet(length->window_spectra, length->triplet_threshold, row.power);
    case Tail::sum: {
      const bool scored =
          row.input >= 0 && row.input < std::ssize(inputs_) && inputs_[row.input].scored;
      if (scored) return row.score > 0 ? -row.score : 0;
      const bool summed = row.polarization == io::summed_polarizations;
      const double adds = spectra * (!summed ? 1 : length != nullptr ? length->polarizations : 2);
      return log_chance_of_sum(adds, adds * row.power);
    }
  }
  return 0;
}

// A trial counts in full only if its threshold would have let this strength through.
double NoiseModel::log_expected(std::size_t sort, double log_chance) const {
  const std::vector<Trials>& trials = trials_[sort];
  if (trials.empty()) return log_chance;
  auto first = std::ranges::lower_bound(trials, log_chance, {}, &Trials::log_chance);
  if (first == trials.end()) --first;
  if (first->expected_before == 0) return log_chance + std::log(first->count_from_here);
  return std::log(first->expected_before + first->count_from_here * std::exp(log_chance));
}

// Strengths of different kinds are equal if noise reaches them equally often. So each other kind
// adds as many false alarms as the row's own, or all that it has.
double NoiseModel::significance(std::size_t sort, double log_chance) const {
  const double log_own = log_expected(sort, log_chance);
  const double own = std::exp(log_own);
  double sorts = 1;
  for (std::size_t other = 0; other <= followed; ++other) {
    const double all = expected_[other];
    if (other != sort && all > 0) sorts += all >= own ? 1 : all / own;
  }
  return -(log_own + std::log(sorts)) / std::numbers::ln10;
}

double NoiseModel::significance(const io::Detection& row) const {
  const double plain = significance(io::index_of(row.kind), row.power > 0 ? log_chance(row) : 0);
  const Length* length = row.coherent_power > 0 ? length_of(row) : nullptr;
  if (length == nullptr) return plain;
  const double adds = length->polarizations;
  const double coherent =
      significance(followed, log_chance_of_sum(adds, adds * row.coherent_power));
  return row.origin == io::Origin::follow_up ? coherent : std::max(plain, coherent);
}

}  // namespace multibeam::sift
