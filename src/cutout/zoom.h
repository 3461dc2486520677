#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "io/recording.h"

// Narrow slices of a recording, however wide its band.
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

// The channel whose centre is nearest, if any holds this frequency at a tuning offset of 0.
std::optional<int> channel_of(const io::RecordingInfo& info, double frequency_hz);

// One stream at one tuning, by time: sample n is n / sample_rate_hz after the recording's start.
// Gaps, other tunings and damaged parts read as zeros.
struct TunedStream {
  io::Recording* recording = nullptr;
  io::StreamIndex index;
  double tuning_offset_hz = 0;  // as in io::Segment

  void read(std::int64_t first, std::span<io::Sample> out) const;
};

struct ZoomRequest {
  Interval time_s;
  Interval frequency_hz;  // relative to the stream's 0 Hz
  int formed_beam = 0;    // of an array, in place of the stream's: one reading serves them all
};

struct Zoom {
  double start_s = 0;
  double center_hz = 0;  // relative to the stream's 0 Hz
  double sample_rate_hz = 0;
  std::vector<io::Sample> samples;
};

// Each result covers its request. The stream is read once, whatever their number.
std::vector<Zoom> zoom_in(const TunedStream& stream, std::span<const ZoomRequest> requests,
                          const std::function<void()>& poll);

}  // namespace multibeam::cutout
