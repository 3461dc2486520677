#pragma once

#include <optional>

#include "io/frequency_mask.h"
#include "io/results/candidates.h"

// The flags that one detection's own frequency and drift decide, and what its receiver can make.
namespace multibeam::sift {

// zero_drift, dc and masked.
io::Flags band_flags(const io::Detection& row, const io::InputRecord& input,
                     const io::FrequencyMask& mask);

// The sky frequency that a line's image is mirrored about at that time, if the receiver makes
// images.
std::optional<double> mirror_hz(const io::InputRecord& input, double time_s);

}  // namespace multibeam::sift
