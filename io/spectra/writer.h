#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "io/spectra/filterbank.h"

namespace multibeam::io {

// Whether a filterbank can be written under this name: .fil, or .h5 or .hdf5.
bool names_filterbank(const std::filesystem::path& path);

// Writes the total power as float32: as SIGPROC, or as Breakthrough Listen's HDF5 with bitshuffle.
// The source is read on all cores, a few MiB at a time. A part that cannot be read is stored as
// NaN, and the causes are returned. Throws InputError or MachineError, and then leaves no file.
std::vector<std::string> write_filterbank(const Filterbank& source,
                                          const std::filesystem::path& path, bool overwrite);

}  // namespace multibeam::io
