#include "src/sift/tails.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/gaussian_score.h"
#include "kernels/noise.h"
#include "src/engine/gamma.h"

namespace multibeam::sift {
namespace {

// A strong signal takes nearly all of a window's power, and rounding can take it past that.
constexpr double fullest_share = 0.9999;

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
                 const std::vector<double>& profile, double least_peak) {
  double centre = 0;
  double mean = 0;
  double total = 0;
  for (int point = 0; point < rule.points; ++point) {
    centre += profile[point] * shape.centre[point] / shape.centre_sum;
    mean += profile[point] * shape.baseline[point] / shape.baseline_sum;
    total += profile[point];
  }
  const double peak = centre / mean - 1;
  if (!(peak >= least_peak)) return false;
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
  const double log_ways =
      std::lgamma(trials + 1) - std::lgamma(most + 1) - std::lgamma(trials - most + 1);
  return std::min(0.0, log_ways + most * std::log(share) + (trials - most) * std::log1p(-share) +
                           std::log(terms));
}

// Lag 0 holds 4/5 of the sum that the peak is divided by, which leaves 0.4 of a squared normal.
double log_chance_of_echo(double peak) { return engine::log_chance_of_sum(0.5, 1.25 * peak); }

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

// Importance sampling. A good fit has each point near the model, so each is drawn with a mean and
// a variance like those that the chi-square test expects, and weighted by its chance under noise.
double log_chance_of_fit(const kernels::GaussianRule& rule, double peak) {
  constexpr int draws = 1500;
  const Shape shape{rule};
  const double adds = rule.spectra_per_point;
  std::vector<double> shapes;
  std::vector<double> scales;
  double log_constant = 0;
  for (const double weight : shape.weights) {
    const double model = 1 + 1.15 * peak * weight;
    const double variance = std::min(model * model, 2 * (2 * std::sqrt(model - 1) + 1) - 1) / adds;
    shapes.push_back(model * model / variance);
    scales.push_back(variance / model);
    log_constant += adds * std::log(adds) - std::lgamma(adds) + std::lgamma(shapes.back()) +
                    shapes.back() * std::log(scales.back());
  }
  const double log_unit = log_chance_of_bump(rule, peak);
  std::vector<double> profile(rule.points);
  std::uint64_t position = 0;
  double accepted = 0;
  for (int draw = 0; draw < draws; ++draw) {
    double log_weight = log_constant;
    for (int point = 0; point < rule.points; ++point) {
      const double unscaled = draw_gamma(shapes[point], position);
      const double power = profile[point] = unscaled * scales[point];
      log_weight += (adds - shapes[point]) * std::log(power) - adds * power + unscaled;
    }
    if (is_reported(rule, shape, profile, peak)) accepted += std::exp(log_weight - log_unit);
  }
  return log_unit + std::log(std::clamp(accepted / draws, 1e-6, 1.0));
}

}  // namespace multibeam::sift
