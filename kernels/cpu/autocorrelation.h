#pragma once

#include <span>

#include "kernels/cpu/fft.h"

namespace multibeam::kernels::cpu {

// The squares of the first half of the DCT-II of a power spectrum, by a complex FFT of half its
// length (Makhoul, 1980). `half_fft` is one such transform, out of place. `scratch` and
// `more_scratch` are its arrays; the result lies in the first.
std::span<const float> autocorrelate(std::span<const float> power, const Fft& half_fft,
                                     Complex* scratch, Complex* more_scratch);

}  // namespace multibeam::kernels::cpu
