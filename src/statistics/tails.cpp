#include "src/statistics/tails.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <vector>

#include "kernels/gaussian_score.h"
#include "kernels/noise.h"
#include "src/statistics/gamma.h"

namespace multibeam::statistics {
namespace {

// A strong signal takes nearly all of a window's power, and rounding can take it past that.
constexpr double fullest_share = 0.9999;
constexpr double peak_step = 1.3;  // between the peaks at which a Gaussian's tail is sampled

// ln of the chance that 3 given points pass levels that sum to `sum`.
double log_chance_of_levels(double points, double sum) {
  return (points - 1) * std::log1p(-std::min(sum / points, fullest_share));
}

// A Gaussian in the middle of its profile.
struct Shape {
  explicit Shape(const kernels::GaussianRule& rule) {
    for (int point = 0; point < rule.points; ++point) {
      const int distance = std::abs(point - rule.points / 2);
      const double weight = kernels::gaussian_weight(distance, rule.sigma);
      weights.push_back(weight);
      centre.push_back(distance <= rule.half_width ? weight : 0);
      baseline.push_back(distance > 2 * rule.half_width ? 1 : 0);
      centre_sum += centre.back();
      baseline_sum += baseline.back();
    }
  }
  std::vector<double> weights, centre, baseline;
  double centre_sum = 0;
  double baseline_sum = 0;
};

bool is_reported(const kernels::GaussianRule& rule, const Shape& shape,
                 const std::vector<double>& profile, double least_peak, double highest_peak) {
  double centre = 0;
  double mean = 0;
  double total = 0;
  for (int point = 0; point < rule.points; ++point) {
    centre += profile[point] * shape.centre[point] / shape.centre_sum;
    mean += profile[point] * shape.baseline[point] / shape.baseline_sum;
    total += profile[point];
  }
  const double peak = centre / mean - 1;
  if (std::isnan(peak) || peak < least_peak || peak >= highest_peak) return false;
  double chisqr = 0;
  double null_chisqr = 0;
  for (int point = 0; point < rule.points; ++point) {
    const double excess = profile[point] / mean - 1;
    const double model = peak * shape.weights[point];
    const double scale = rule.spectra_per_point / (2 * std::sqrt(model) + 1) / rule.points;
    chisqr += (excess - model) * (excess - model) * scale;
    null_chisqr += excess * excess * scale;
  }
  return chisqr <= rule.chisqr_threshold && null_chisqr >= rule.null_chisqr_threshold &&
         std::ranges::max(profile) * rule.points / total > rule.power_threshold;
}

// A gamma variate of shape 1 or more, by Marsaglia and Tsang's method. The standard library's
// would differ from one compiler to the next.
double draw_gamma(double shape, std::uint64_t& position) {
  constexpr std::uint64_t seed = 1;
  const auto uniform = [&] { return 1 - kernels::random_share(seed, position++); };
  const double centre = shape - 1.0 / 3;
  while (true) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    const double normal = radius * std::cos(2 * std::numbers::pi * uniform());
    const double root = 1 + normal / std::sqrt(9 * centre);
    const double cube = root * root * root;
    if (cube > 0 &&
        std::log(uniform()) < normal * normal / 2 + centre * (1 - cube + std::log(cube))) {
      return centre * cube;
    }
  }
}

// Of a reported fit whose peak is in the given range, by importance sampling. Each point is drawn
// near the model, with about the scatter that the chi-square test allows, and the profile is
// weighted by how much likelier noise is to give it.
double chance_of_fit(const kernels::GaussianRule& rule, const Shape& shape, double least_peak,
                     double highest_peak) {
  constexpr int draws = 1000;
  const double adds = rule.spectra_per_point;
  const double peak = least_peak * std::sqrt(peak_step);
  const double mean =
      1 + peak * std::accumulate(shape.weights.begin(), shape.weights.end(), 0.0) / rule.points;
  std::vector<double> shapes;
  std::vector<double> scales;
  double log_constant = 0;
  for (const double weight : shape.weights) {
    const double model = 1 + peak * weight;
    const double variance = std::min(model * model, 1 + 8 * std::sqrt(model - 1)) / adds;
    shapes.push_back(model * model / variance);
    scales.push_back(variance / model / mean);
    log_constant += adds * std::log(adds) - kernels::log_gamma(adds) +
                    kernels::log_gamma(shapes.back()) + shapes.back() * std::log(scales.back());
  }
  std::vector<double> profile(rule.points);
  std::uint64_t position = 0;
  double chance = 0;
  for (int draw = 0; draw < draws; ++draw) {
    double log_weight = log_constant;
    for (int point = 0; point < rule.points; ++point) {
      const double unscaled = draw_gamma(shapes[point], position);
      const double power = profile[point] = unscaled * scales[point];
      log_weight += (adds - shapes[point]) * std::log(power) - adds * power + unscaled;
    }
    if (is_reported(rule, shape, profile, least_peak, highest_peak)) chance += std::exp(log_weight);
  }
  return chance / draws;
}

}  // namespace

// The share is a beta variate, whose tail is a binomial sum. Boost.Math's would underflow.
double log_chance_of_share(double adds, double points, double sum) {
  const double trials = std::round(points) - 1;
  const double most = std::max(std::round(adds), 1.0) - 1;
  if (!(sum > adds) || trials <= most) return 0;
  const double share = std::min(sum / points, fullest_share);
  if (most == 0) return trials * std::log1p(-share);
  double term = 1;
  double terms = 1;
  for (auto count = static_cast<int>(most); count > 0 && term > 1e-4 * terms; --count) {
    term *= count / (trials - count + 1) * (1 - share) / share;
    terms += term;
  }
  const double log_ways = kernels::log_gamma(trials + 1) - kernels::log_gamma(most + 1) -
                          kernels::log_gamma(trials - most + 1);
  return std::min(0.0, log_ways + most * std::log(share) + (trials - most) * std::log1p(-share) +
                           std::log(terms));
}

// Lag 0 holds 4/5 of the sum that the peak is divided by, which leaves 0.4 of a squared normal.
double log_chance_of_echo(double peak) { return log_chance_of_sum(0.5, 1.25 * peak); }

double log_chance_of_triplet(double points, double threshold, double peak) {
  peak = std::max(peak, threshold);
  const double one = log_chance_of_levels(points, 2 * threshold + peak);
  const double two = log_chance_of_levels(points, threshold + 2 * peak);
  const double three = log_chance_of_levels(points, 3 * peak);
  return one + std::log(3 - 3 * std::exp(two - one) + std::exp(three - one));
}

double log_chance_of_bump(const kernels::GaussianRule& rule, double peak) {
  const double centre = (2.0 * rule.half_width + 1) * rule.spectra_per_point;
  const double baseline =
      std::max(rule.points - 4.0 * rule.half_width - 1, 1.0) * rule.spectra_per_point;
  const double points = centre + baseline;
  const double bump = centre * (1 + peak);
  return log_chance_of_share(centre, points, points * bump / (bump + baseline));
}

GaussianTail::GaussianTail(const kernels::GaussianRule& rule, bool sampled) : rule_{rule} {
  if (!sampled) return;
  constexpr double least_log_share = -25;
  const Shape shape{rule};
  double chance = 0;
  double highest_peak = HUGE_VAL;
  for (int step = static_cast<int>(log_shares_.size()) - 1; step >= 0; --step) {
    const double peak = rule.peak_threshold * std::pow(peak_step, step);
    chance += chance_of_fit(rule, shape, peak, highest_peak);
    log_shares_.at(step) =
        std::clamp(std::log(chance) - log_chance_of_bump(rule, peak), least_log_share, 0.0);
    highest_peak = peak;
  }
}

double GaussianTail::log_chance(double peak) const {
  const double place = std::clamp(std::log(peak / rule_.peak_threshold) / std::log(peak_step), 0.0,
                                  static_cast<double>(log_shares_.size()) - 1.001);
  const auto below = static_cast<std::size_t>(std::isnan(place) ? 0 : place);
  return log_chance_of_bump(rule_, peak) +
         std::lerp(log_shares_.at(below), log_shares_.at(below + 1), place - std::floor(place));
}

}  // namespace multibeam::statistics
