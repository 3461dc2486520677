#pragma once

#include <span>

#include "io/results/table.h"
#include "io/spectra/filterbank.h"

// What the readers of other programs' hits share.
namespace multibeam::io {

// A table does not say where its band ends, so its hits stand in for that. `info` has the pixels'
// size. Throws InputError if no filterbank could be so.
void lay_band_around(std::span<const double> frequencies_hz, double rows, FilterbankInfo& info);

// The scan itself, if it lies under that name, or as .h5 or .fil, there or in one of the folders.
std::unique_ptr<Filterbank> find_filterbank(const FilterbankInfo& said, const Folders& folders);

Detection carrier_of(double start_hz, double drift_hz_s, double snr, const FilterbankInfo& info);

}  // namespace multibeam::io
