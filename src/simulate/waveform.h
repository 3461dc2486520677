#pragma once

#include <cstdint>
#include <span>

#include "io/recording.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// Evenly spaced samples of one stream at one tuning, which a signal is drawn into.
struct Canvas {
  std::span<io::Sample> samples;
  std::int64_t first = 0;  // of `samples`, counted from the segment's start
  double segment_time_s = 0;
  double sample_rate_hz = 0;
  double center_offset_hz = 0;  // of this band's centre from the first channel's
  bool real_valued = false;
  double noise_power = 1;         // of white noise as dense as the noise around the signal
  std::uint64_t signal_seed = 0;  // the same in every stream: one source, one wander
  std::uint64_t stream_seed = 0;
};

// A real recording holds the signal's mirror image too.
inline io::Sample as_stored(const Canvas& canvas, io::Sample value) {
  return canvas.real_valued ? io::Sample{2 * value.real(), 0} : value;
}

// Adds the signal. One that leaves the band vanishes there, as behind a receiver's filter.
void draw(const Signal& signal, const Canvas& canvas);

// With its drift and its wander.
double offset_at_hz(const Signal& signal, std::uint64_t signal_seed, double time_s);

}  // namespace multibeam::simulate
