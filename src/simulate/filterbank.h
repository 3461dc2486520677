#pragma once

#include <memory>

#include "io/spectra/filterbank.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// A scene of power, whose pixels are made as they are read. A pixel is the same however the reads
// are cut. Simulated noise has a mean of 1 where the bandpass is flat.
std::unique_ptr<io::Filterbank> make_filterbank(const Scene& scene);

}  // namespace multibeam::simulate
