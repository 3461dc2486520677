#pragma once

#include <cstdint>
#include <numbers>

#include "src/simulate/waveform.h"

namespace multibeam::simulate {

inline constexpr double turn = 2 * std::numbers::pi;

struct Line {
  double offset_hz = 0;  // from the first channel's centre, at time 0
  double drift_hz_s = 0;
};

// Line `index` of a Shape::lines. Each lies at random within an equal share of the span.
Line line_of(const Signal& lines, std::uint64_t signal_seed, std::int64_t index);

// Adds the lines to the canvas's samples from `begin` up to `end`, with this amplitude each. The
// cost hardly grows with their number.
void draw_lines(const Signal& lines, const Canvas& canvas, float amplitude, std::int64_t begin,
                std::int64_t end);

}  // namespace multibeam::simulate
