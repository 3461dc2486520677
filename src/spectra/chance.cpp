#include "src/spectra/chance.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/slab/levels.h"

namespace multibeam::spectra {
namespace {

using kernels::slab::tone_extent;
using std::numbers::pi;

double gaussian_score(double sigmas) {
  constexpr double last_before_underflow = 37;
  if (sigmas < last_before_underflow) return -std::log(std::erfc(sigmas / std::numbers::sqrt2) / 2);
  return sigmas * sigmas / 2 + std::log(sigmas * std::sqrt(2 * pi));
}

// Between 0 and `high`, for a test that stays true once it is.
double least_that(double high, const auto& holds) {
  double low = 0;
  while (high - low > 1e-9 * high + 1e-12) {
    const double middle = (low + high) / 2;
    (holds(middle) ? high : low) = middle;
  }
  return high;
}

// The matched sums are a random field over channel, slope and width, and its peaks are counted by
// their Euler characteristic: a term for the field's volume, and one for each of its faces and
// edges. Each needs the variance of the field's derivative along the channels, which for a tone
// that is smeared over s channels is close to 4/3 / (s + 0.45).
double trials_at(const SlabShape& shape, double widest_channels, double sigmas) {
  constexpr double roughness = 4.0 / 3;
  constexpr double unsmeared_channels = 0.45;
  const double u = sigmas;
  const double rms_row = std::sqrt((static_cast<double>(shape.rows) * shape.rows - 1) / 12);
  const double over_slopes = 2 * roughness * std::log1p(shape.steepest_slope / unsmeared_channels);
  const double of_tones = u * std::sqrt(roughness / unsmeared_channels / (2 * pi)) +
                          u * u * rms_row * over_slopes / (2 * pi);
  // A line's extent is at least that of a tone, and the wider ones add ever less.
  const double widths = 1 - tone_extent / std::hypot(tone_extent, widest_channels);
  const double of_lines =
      0.188 * u * u * u * rms_row * std::atan(shape.steepest_slope / tone_extent) +
      1.18 * u * u / (2 * pi);
  return of_tones * (1 - widths / 2) + of_lines * widths;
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

Threshold Threshold::of(const io::Settings& settings) {
  return settings.carrier_snr > 0 ? Threshold{.sigmas = settings.carrier_snr}
                                  : of_score(settings.carrier_thresh);
}

Threshold Threshold::of_score(double score) {
  return {.gaussian_sigmas = least_that(std::sqrt(2 * score), [&](double sigmas) {
            return gaussian_score(sigmas) >= score;
          })};
}

bool Threshold::reached_by(const Strength& strength) const {
  return strength.sigmas >= sigmas ||
         (strength.sigmas >= gaussian_sigmas && strength.gaussian_sigmas() >= gaussian_sigmas);
}

double Threshold::sigmas_at(double skew) const {
  const double least = std::min(sigmas, gaussian_sigmas);
  return least_that(least + skew * (least * least + 1), [&](double sum) {
    return reached_by({sum, skew});
  });
}

Threshold Threshold::for_removal() const {
  constexpr double rare_score = 20;
  return {sigmas, std::min(gaussian_sigmas, of_score(rare_score).gaussian_sigmas)};
}

// The count grows slowly with the height of the peaks. It is taken where it matters: at the highest
// few of the file, or at the threshold if that is higher.
double trials_per_channel(const Layout& layout, const Threshold& threshold) {
  constexpr double highest_few = 3;
  constexpr double highest_sigmas = 10;
  const SlabShape shape = layout.shape_for(layout.most_rows());
  const io::Slab all = layout.selected_rows();
  const double channels = static_cast<double>(all.channels * all.rows) / shape.rows;
  const auto trials = [&](double sigmas) {
    return trials_at(shape, layout.widest_channels(), sigmas);
  };
  const double least = std::max(threshold.for_removal().sigmas_at(0), 2.0);
  return trials(least_that(highest_sigmas, [&](double sigmas) {
    return sigmas >= least &&
           channels * trials(sigmas) * std::exp(-gaussian_score(sigmas)) < highest_few;
  }));
}

}  // namespace multibeam::spectra
