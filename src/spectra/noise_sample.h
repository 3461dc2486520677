#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "io/spectra/filterbank.h"

namespace multibeam::spectra {

// What the noise of a slab's pixels has in common, whatever its level.
struct NoiseKind {
  double sigma = 0;           // a typical one
  double relative_sigma = 0;  // over the mean; 0 if the mean was taken off
  double skew = 0;
  double correlation = 0;  // of neighbouring channels
};

// Measures it in short windows, spread over the pieces of a slab as they are read.
class NoiseSample {
 public:
  explicit NoiseSample(const io::Slab& slab) : slab_pixels_{slab.rows * slab.channels} {}

  void add(const io::Slab& piece, std::span<const float> power, std::int64_t stride);
  // Nothing if no window had noise.
  [[nodiscard]] std::optional<NoiseKind> kind() const;

 private:
  void add_window(std::span<const float> power);

  std::int64_t slab_pixels_;
  std::int64_t tried_ = 0;
  std::vector<double> sigmas_, relative_sigmas_;  // of each window
  std::vector<float>
      excesses_;      // of its quiet pixels, in its sigmas; NaN between neighbours that are none
  double parts_ = 0;  // each of which had its own mean taken off
};

}  // namespace multibeam::spectra
