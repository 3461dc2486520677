#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::search {

// A time of one tuning, with its samples on one even grid. Short gaps lie inside it, so that a
// dropped packet does not cut a block short.
struct Stretch {
  struct Run {
    std::int64_t position = 0;  // in the stretch
    std::int64_t stored_first = 0;
    std::int64_t samples = 0;
  };

  double time_s = 0;
  double frequency_offset_hz = 0;
  std::int64_t samples = 0;  // gaps included
  std::vector<Run> runs;
};

// A gap of more than `longest_gap_s`, or longer than the runs on both its sides, ends a stretch.
std::vector<Stretch> stretches_of(const io::RecordingInfo& info, double longest_gap_s);

// Positions in a stretch that could not be read.
struct Damage {
  std::int64_t begin = 0;
  std::int64_t end = 0;
  std::string reason;
};

// Fills `out` from position `first` on. Gaps and damaged parts become NaN.
std::vector<Damage> read_stretch(io::Recording& recording, io::StreamIndex stream,
                                 const Stretch& stretch, std::int64_t first,
                                 std::span<io::Sample> out);

}  // namespace multibeam::search
