#pragma once

#include <algorithm>
#include <cmath>

#include "io/kind_table.h"

namespace multibeam::io {

// The excess over the noise, in the noise's standard deviations, of a row that was measured over
// this time in a recording of so many polarisations. The mean of n powers deviates by 1 / √n.
inline double snr_of(const Detection& row, double duration_s, int polarizations) {
  const KindTraits& kind = traits_of(row.kind);
  if (kind.extent == Extent::spectrum || kind.is_periodic) return excess_of(row);
  const int summed = row.polarization == summed_polarizations ? polarizations : 1;
  return excess_of(row) * std::sqrt(std::max(duration_s * row.bandwidth_hz, 1.0) * summed);
}

}  // namespace multibeam::io
