#pragma once

#include <optional>

#include "io/recording.h"

// Where a frequency lies in a recording.
namespace multibeam::cutout {

struct Interval {
  double low = 0;
  double high = 0;
  [[nodiscard]] double width() const { return high - low; }
  [[nodiscard]] double middle() const { return (low + high) / 2; }
  [[nodiscard]] bool contains(double value) const { return low <= value && value <= high; }
};

// What a channel covers, relative to its 0 Hz.
Interval passband_hz(const io::RecordingInfo& info);

// Of the segment that holds this time.
double tuning_offset_hz(const io::RecordingInfo& info, double time_s);

// The channel whose centre is nearest, if any holds this sky frequency at this time.
std::optional<int> channel_of(const io::RecordingInfo& info, double frequency_hz, double time_s);

}  // namespace multibeam::cutout
