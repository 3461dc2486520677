#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

// A KiwiSDR dates each chunk of samples by GPS.
struct KiwiStamp {
  std::int64_t sample = 0;
  double second_of_week = 0;
  bool has_fix = false;
};

// Refines the rate in `info`, and sets its gaps and its start, from the stamps. They do not give
// the week, so the start needs `info.start_time` to be roughly right already.
void apply_kiwi_stamps(const std::vector<KiwiStamp>& stamps, RecordingInfo& info);

}  // namespace multibeam::io
