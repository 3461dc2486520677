#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "kernels/portable.h"

// A slab of a filterbank as a device holds it: its power at every scale, and the noise of each.
// Level 0 has a cell for each channel, and each level after it has the means of pairs of cells.
// NaN marks a cell that is missing, or that belongs to a signal which has been found.
namespace multibeam::kernels::slab {

// A kernel works on this many values at once, and noise is recorded for runs of as many cells.
inline constexpr int lane_count = 32;
inline constexpr int most_levels = 20;
inline constexpr float most_sigmas = 1e15F;  // of a cell, so that squares can still be summed

// From `first` up to `end`.
struct Span {
  int first = 0;
  int end = 0;

  [[nodiscard]] constexpr int count() const { return end - first; }
};

// The least that holds both.
constexpr Span joined(Span a, Span b) {
  return {std::min(a.first, b.first), std::max(a.end, b.end)};
}

// The noise of one run of cells. Its mean is a straight line.
struct alignas(16) NoiseLine {
  float level = 0;      // at the run's first cell
  float rise = 0;       // from one cell to the next
  float per_sigma = 0;  // 0 if there is no usable noise
  float leverage = 0;   // the share of a cell's own value that the line takes up
};

// Noise passes this once in 100,000 cells.
constexpr float farthest_noise_sigmas(float skew) { return 4.3F + 3 * skew; }

struct Level {
  float* power = nullptr;  // [row][stride], with a run of NaN or more on either side of each row
  NoiseLine* noise = nullptr;
  int cells = 0;
  int stride = 0;
  float skew = 0;         // of the noise: 2 for one spectrum of one polarisation, less for more
  float correlation = 0;  // of neighbouring cells, as after a windowed FFT

  [[nodiscard]] constexpr float* row(int index) const {
    return power + std::ptrdiff_t{index} * stride;
  }
  [[nodiscard]] constexpr NoiseLine& line(int row, int cell) const {
    return noise[std::ptrdiff_t{row} * (stride / lane_count) + cell / lane_count];
  }
};

struct Levels {
  std::array<Level, most_levels> at;
  int top = 0;
  int rows = 0;
};

// A straight line through a slab.
struct Track {
  double channel = 0;  // at the middle time
  float slope = 0;     // channels a row
  float width = 0;     // of the filter at half power, without its smear; 0 for a pure tone

  [[nodiscard]] constexpr double channel_in(double row, int rows) const {
    return channel + slope * (row - (rows - 1) / 2.0);
  }
};

// A track's extent is the number of channels whose noise its filter gathers in one row.
inline constexpr float tone_extent = 1.5F;  // which an unwindowed FFT gives
inline constexpr float extent_per_width = 1.29F;

MULTIBEAM_SHARED float extent_of(const Track& track) {
  const float wide = track.width * extent_per_width;
  return std::sqrt(track.slope * track.slope + wide * wide + tone_extent * tone_extent);
}

}  // namespace multibeam::kernels::slab
