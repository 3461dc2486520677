#pragma once

#include <vector>

#include "io/spectra/filterbank.h"

namespace multibeam::spectra {

// For each channel of a coarse channel, what takes out the shape that they all share. It is NaN at
// the DC channel, and empty if there are no coarse channels. It reads a sample of `selected`.
std::vector<float> passband_gains(const io::Filterbank& filterbank, const io::Slab& selected);

}  // namespace multibeam::spectra
