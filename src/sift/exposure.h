#pragma once

#include <vector>

#include "io/frequency_mask.h"
#include "io/results/run_record.h"

namespace multibeam::sift {

// How much of a filterbank was searched, and how much of that held data.
struct Exposure {
  double searched_s = 0;                       // in which any of the band was searched
  double searched_hz_s = 0;                    // the area of the searched regions
  double live_hz_s = 0;                        // of their pixels that are not missing
  std::vector<io::FrequencyRange> live_spans;  // in seconds: when any of those pixels lie
};

// Omissions may overlap. A record that lists no regions at all counts as searched throughout.
Exposure exposure_of(const io::InputRecord& input);

}  // namespace multibeam::sift
