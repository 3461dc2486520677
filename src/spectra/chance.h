#pragma once

#include <algorithm>
#include <limits>
#include <span>

#include "kernels/drift_bands.h"
#include "kernels/noise_line.h"

// How often noise reaches a sum. Power is not Gaussian, so a sum is taken to have the gamma
// distribution of its measured skew.
namespace multibeam::spectra {

// A weighted sum of pixels, in standard deviations of its own noise.
struct Strength {
  double sigmas = 0;
  double skew = 0;

  // What Gaussian noise reaches as rarely.
  [[nodiscard]] double gaussian_sigmas() const;
  // -ln of the chance that noise reaches it on one track.
  [[nodiscard]] double score() const;
};

// A signal must reach either of these.
struct Threshold {
  double sigmas = std::numeric_limits<double>::infinity();
  double gaussian_sigmas = std::numeric_limits<double>::infinity();

  static Threshold of_score(double score);

  [[nodiscard]] bool reached_by(const Strength& strength) const;
  [[nodiscard]] double least_sigmas() const { return std::min(sigmas, gaussian_sigmas); }
  [[nodiscard]] Threshold times(double share) const {
    return {sigmas * share, gaussian_sigmas * share};
  }
};

// One block's noise, as a mean over its rows.
struct BlockNoise {
  double live_share = 0;  // of the rows that have any
  double skew = 0;
  double correlation = 0;

  // Of a track that the screen summed with this filter.
  [[nodiscard]] Strength strength(double sum, const kernels::CellFilter& filter, int rows) const;
};

BlockNoise mean_of(std::span<const kernels::NoiseLine> lines);

// Noise makes this many signals in each channel for each chance that it has on one track.
double trials_per_channel(int rows, double steepest_slope, double threshold_sigmas);

}  // namespace multibeam::spectra
