#pragma once

#include "io/hdf5/file.h"
#include "io/recording.h"

namespace multibeam::io {

// Fills in all that an HDF5 file says about `samples`: attributes, beams, segments and a work
// unit's header. `info` already has its path and its numbers of streams and samples.
void read_hdf5_description(const hdf5::File& file, const hdf5::Dataset& samples,
                           const RecordingOverrides& overrides, RecordingInfo& info);

}  // namespace multibeam::io
