#include "src/tracks/path.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "src/tracks/constants.h"

namespace multibeam::tracks {
namespace {

double dot(const std::array<double, 3>& a, const std::array<double, 3>& b) {
  return std::inner_product(a.begin(), a.end(), b.begin(), 0.0);
}

double squared(double value) { return value * value; }

}  // namespace

bool Miss::is_within_errors() const { return chi_square <= squared(gate_errors); }

bool Miss::is_match(double rivals, double band_hz) const {
  return is_within_errors() && rivals * width_hz <= chance_of_false_link * band_hz;
}

Path::Path(const Sighting& first, double curvature_error_hz_s2)
    : start_s_{first.time_s}, terms_{first.frequency_hz, first.drift_hz_s, 0} {
  covariance_[0][0] = squared(first.frequency_error_hz);
  covariance_[1][1] = squared(first.drift_error_hz_s);
  covariance_[2][2] = squared(curvature_error_hz_s2);
}

// The drift goes first. Two drifts fix the curvature, and with it the frequency to expect.
Miss Path::add(const Sighting& sighting) {
  const double later_s = sighting.time_s - start_s_;
  const Estimate drift = update({0, 1, later_s}, sighting.drift_hz_s, sighting.drift_error_hz_s);
  const Estimate frequency = update({1, later_s, squared(later_s) / 2}, sighting.frequency_hz,
                                    sighting.frequency_error_hz);
  return {squared(drift.value) / drift.variance + squared(frequency.value) / frequency.variance,
          2 * std::max(std::abs(frequency.value), std::sqrt(frequency.variance))};
}

Sighting Path::at(double time_s) const {
  const double later_s = time_s - start_s_;
  const Estimate frequency = estimate({1, later_s, squared(later_s) / 2});
  const Estimate drift = estimate({0, 1, later_s});
  return {time_s, frequency.value, drift.value, std::sqrt(frequency.variance),
          std::sqrt(drift.variance)};
}

Path::Estimate Path::estimate(const Terms& weights) const {
  double variance = 0;
  for (std::size_t term = 0; term < weights.size(); ++term) {
    variance += weights[term] * dot(covariance_[term], weights);
  }
  return {dot(weights, terms_), std::max(variance, 0.0)};
}

// One step of a Kalman filter.
Path::Estimate Path::update(const Terms& weights, double measured, double error) {
  const Estimate expected = estimate(weights);
  const Estimate surprise{measured - expected.value, expected.variance + squared(error)};
  Terms shared{};
  std::ranges::transform(covariance_, shared.begin(),
                         [&](const Terms& row) { return dot(row, weights); });
  for (std::size_t row = 0; row < shared.size(); ++row) {
    terms_[row] += shared[row] * surprise.value / surprise.variance;
    for (std::size_t column = 0; column < shared.size(); ++column) {
      covariance_[row][column] -= shared[row] * shared[column] / surprise.variance;
    }
  }
  return surprise;
}

}  // namespace multibeam::tracks
