#include "src/spectra/chance.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace multibeam::spectra {
namespace {

using std::numbers::pi;

double gaussian_score(double sigmas) {
  constexpr double last_before_underflow = 37;
  if (sigmas < last_before_underflow) return -std::log(std::erfc(sigmas / std::numbers::sqrt2) / 2);
  return sigmas * sigmas / 2 + std::log(sigmas * std::sqrt(2 * pi));
}

}  // namespace

// Barndorff-Nielsen's r*, which holds far into the tail even for a single pixel.
double Strength::gaussian_sigmas() const {
  const double excess = sigmas * skew / 2;  // in units of the mean
  if (sigmas < 1 || excess < 1e-4) return sigmas;
  const double root = std::sqrt(2 * (excess - std::log1p(excess))) * 2 / skew;
  return root + std::log(sigmas / root) / root;
}

double Strength::score() const { return gaussian_score(gaussian_sigmas()); }

Threshold Threshold::of_score(double score) {
  double low = 0;
  double high = std::sqrt(2 * score);
  while (high - low > 1e-9) {
    const double middle = (low + high) / 2;
    (gaussian_score(middle) < score ? low : high) = middle;
  }
  return {.gaussian_sigmas = high};
}

bool Threshold::reached_by(const Strength& strength) const {
  return strength.sigmas >= sigmas ||
         (strength.sigmas >= gaussian_sigmas && strength.gaussian_sigmas() >= gaussian_sigmas);
}

Strength BlockNoise::strength(double sum, const kernels::CellFilter& filter, int rows) const {
  if (live_share == 0) return {};
  const double width = filter.width_channels();
  const double variance = 1 + 2 * correlation * (width - 1) / width;
  return {sum / std::sqrt(live_share * variance),
          skew * std::sqrt(variance / (live_share * rows * width))};
}

BlockNoise mean_of(std::span<const kernels::NoiseLine> lines) {
  double live = 0;
  double skew = 0;
  double correlation = 0;
  for (const kernels::NoiseLine& line : lines) {
    live += line.per_sigma > 0 ? 1 : 0;
    skew += line.skew;
    correlation += line.correlation;
  }
  if (live == 0) return {};
  return {live / static_cast<double>(lines.size()), std::max(skew / live, 0.0),
          std::max(correlation / live, 0.0)};
}

// The matched sums are a random field over channel and slope, and its peaks are counted by their
// Euler characteristic. That needs the variance of the field's derivative along the channels, which
// for a tone that is smeared over s channels is close to 4/3 / (s + 0.45).
double trials_per_channel(int rows, double steepest_slope, double threshold_sigmas) {
  constexpr double roughness = 4.0 / 3;
  constexpr double unsmeared_channels = 0.45;
  const double over_slopes = 2 * roughness * std::log1p(steepest_slope / unsmeared_channels);
  const double rms_row = std::sqrt((static_cast<double>(rows) * rows - 1) / 12);
  return threshold_sigmas * std::sqrt(roughness / unsmeared_channels / (2 * pi)) +
         threshold_sigmas * threshold_sigmas * rms_row * over_slopes / (2 * pi);
}

}  // namespace multibeam::spectra
