#pragma once

#include <vector>

#include "io/recording.h"

namespace multibeam::simulate {

// How dense a real stream's noise is across its band, from stretches spread over its length. Lines,
// bursts and missing samples do not count. Densities are the power of white noise as dense.
class NoiseSpectrum {
 public:
  NoiseSpectrum(io::Recording& recording, io::StreamIndex stream);

  [[nodiscard]] double around(double offset_hz) const;
  [[nodiscard]] double overall() const;

 private:
  double sample_rate_hz_;
  std::vector<float> density_;  // from the lowest frequency up
};

}  // namespace multibeam::simulate
