#pragma once

#include <cstdint>

#include "io/input_file.h"
#include "io/recordings/sample_type.h"

namespace multibeam::io {

// Looks at the values among these bytes, which may not fit `type`, as when signed bytes
// are read as unsigned, or floats as integers. Then it refuses a type that the file states, and
// warns of one that the user gave.
void check_sample_type(const InputFile& file, std::int64_t offset, std::int64_t bytes,
                       const SampleType& type, bool user_gave_it, RecordingInfo& info);

// For a format whose layout fixes the size of a sample: the user's datatype, or else `stated`.
SampleType retyped(const SampleType& stated, const RecordingOverrides& overrides,
                   const std::filesystem::path& path);

}  // namespace multibeam::io
