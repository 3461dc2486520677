#pragma once

#include <span>

#include "kernels/device.h"

namespace multibeam::voltage::strong_lines {

// A line that is keyed on and off.
struct PulseTrain {
  kernels::Chirp track;
  double noise_power;  // of one sample, near the line
  double share;        // to be subtracted
};

// Fits the trains' pulses, edge to edge, and subtracts them. That takes their splash with them, and
// spares whatever else lies under it. The samples are in host memory. Returns whether they changed.
bool subtract_pulses(std::span<kernels::Complex> samples, std::span<const PulseTrain> trains);

}  // namespace multibeam::voltage::strong_lines
