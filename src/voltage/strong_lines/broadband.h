#pragma once

#include <span>

#include "kernels/device.h"

// Impulses and steps in gain, which reach across the band. A narrow pulse is neither.
namespace multibeam::voltage::strong_lines {

// Of a block of unit power: whether much of that lies in brief moments.
bool is_bursty(kernels::Device& device, std::span<const kernels::Complex> samples);

// Redraws the impulses and levels the steps, in host memory. Returns false if there were none.
bool remove_broadband(std::span<kernels::Complex> samples, std::uint64_t seed);

}  // namespace multibeam::voltage::strong_lines
