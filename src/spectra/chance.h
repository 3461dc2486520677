#pragma once

#include <algorithm>
#include <limits>

#include "src/spectra/layout.h"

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

  static Threshold of(const io::Settings& settings);
  static Threshold of_score(double score);

  [[nodiscard]] bool reached_by(const Strength& strength) const;
  // The least that reaches it, for a sum of this skew.
  [[nodiscard]] double sigmas_at(double skew) const;
  [[nodiscard]] Threshold times(double share) const {
    return {sigmas * share, gaussian_sigmas * share};
  }
  // What noise rarely reaches is taken out of the pixels, whether or not it is then reported.
  [[nodiscard]] Threshold for_removal() const;
};

// Noise makes this many signals in each channel of a span, for each chance that it has on one
// track.
double trials_per_channel(const Layout& layout, const Threshold& threshold);

}  // namespace multibeam::spectra
