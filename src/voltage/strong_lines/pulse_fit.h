#pragma once

#include <span>

#include "kernels/device.h"

namespace multibeam::voltage::strong_lines {

// Fits the pulses of a line that is keyed on and off, edge to edge, and subtracts this share of
// them. That takes their splash with them, and spares whatever else lies under it. The samples are
// in host memory, and `noise_power` is that of one of them, near the line.
void subtract_pulses(std::span<kernels::Complex> samples, const kernels::Track& track,
                     double noise_power, double share);

}  // namespace multibeam::voltage::strong_lines
