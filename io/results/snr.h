#pragma once

#include <algorithm>
#include <cmath>

#include "io/detection.h"

namespace multibeam::io {

// The excess over the noise, in the noise's standard deviations, of a row that was measured over
// this time in a recording of so many polarisations. The mean of n powers deviates by 1 / √n.
inline double snr_of(const Detection& row, double duration_s, int polarizations) {
  const int summed = row.polarization == summed_polarizations ? polarizations : 1;
  const double root_n = std::sqrt(std::max(duration_s * row.bandwidth_hz, 1.0) * summed);
  if (row.kind == Kind::gaussian) return row.power / row.mean_power * root_n;
  return (row.power - 1) * (row.kind == Kind::carrier ? root_n : 1);
}

}  // namespace multibeam::io
