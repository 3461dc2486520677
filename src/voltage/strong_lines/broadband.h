#pragma once

#include <span>

#include "kernels/device.h"

// Impulses and steps in gain, which reach across the band. A narrow pulse is neither.
namespace multibeam::voltage::strong_lines {

// How much of a block's unit power lies in brief moments, by the mean magnitude of its samples. It
// is 0 for noise, and over 1 if the block must be searched for them.
double burstiness(double mean_magnitude);

// Redraws the impulses and levels the steps, in host memory. Returns false if there were none.
bool remove_broadband(std::span<kernels::Complex> samples, std::uint64_t seed);

}  // namespace multibeam::voltage::strong_lines
