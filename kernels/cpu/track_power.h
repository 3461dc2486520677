#pragma once

#include <span>

#include "kernels/portable.h"

namespace multibeam::kernels::cpu {

// A drifting tone, whose phase at sample n is frequency·n + drift·n²/2 turns.
struct Sweep {
  double turns_per_sample = 0;
  double turns_per_sample_squared = 0;
};

// The coherent power of that tone over the samples' mean power, so 1 on average in white noise.
// It is 0 for silence.
double track_power(std::span<const Complex> samples, Sweep sweep);

}  // namespace multibeam::kernels::cpu
