#pragma once

#include <cstdint>

#include "io/input_file.h"
#include "io/recordings/sample_type.h"

namespace multibeam::io {

// Adds a warning to `info` if the values in the middle of these bytes do not fit `type`, as when
// signed bytes are read as unsigned, or floats as integers.
void check_sample_type(const InputFile& file, std::int64_t offset, std::int64_t bytes,
                       const SampleType& type, RecordingInfo& info);

}  // namespace multibeam::io
