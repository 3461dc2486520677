#pragma once

#include <memory>

#include "io/recording.h"
#include "io/spectra/filterbank.h"

namespace multibeam::cutout {

struct PowerRequest {
  double resolution_hz = 0;  // met as nearly as an even FFT can, or by a power of two within 1%
  double integration_s = 0;  // rounded to whole spectra, and at least one
  int beam = 0;
};

// One beam of a recording as a filterbank, which is worked out as it is read: the mean power of
// unwindowed spectra, added over polarisations, highest frequency first. A spectrum that lacks any
// sample is left out, and a row that has none is NaN. Throws InputError if the band is not one
// piece or the recording is shorter than a row.
std::unique_ptr<io::Filterbank> power_of(std::shared_ptr<io::Recording> recording,
                                         const PowerRequest& request);

}  // namespace multibeam::cutout
