#pragma once

#include <cstdint>
#include <vector>

#include "io/recording.h"

// Where a recording's samples lie in time.
namespace multibeam::source {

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

// All of one tuning, from the recording's start to its end.
Stretch stretch_at_tuning(const io::RecordingInfo& info, double frequency_offset_hz);

// The parts of its runs that lie from position `begin` to `end`.
std::vector<Stretch::Run> runs_within(const Stretch& stretch, std::int64_t begin, std::int64_t end);

}  // namespace multibeam::source
