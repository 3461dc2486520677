#pragma once

#include <optional>

#include "io/frequency_mask.h"
#include "io/results/candidates.h"

// The flags that one detection's own frequency and drift decide.
namespace multibeam::sift {

// The sky frequency of the receiver's 0 Hz when the row was seen. A piece that was cut digitally
// from a wider band has none.
std::optional<double> tuning_hz(const io::InputRecord& input, const io::Detection& row);

// zero_drift, dc and masked.
io::Flags band_flags(const io::Detection& row, std::optional<double> tuning_hz,
                     const io::FrequencyMask& mask);

}  // namespace multibeam::sift
