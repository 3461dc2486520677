#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

#include "kernels/chirp_phase.h"
#include "kernels/portable.h"

// The vector loops on either side of the FFT.
namespace multibeam::kernels::cpu {

// Removes a drift from the samples from `first_sample` on. `real` and `imag` are the whole block.
void dechirp(const float* real, const float* imag, Turns factor, std::uint32_t first_sample,
             std::span<Complex> out);

struct SumMax {
  float sum = 0;
  float max = 0;
};

// For values that are not negative.
SumMax sum_max(std::span<const float> values);

// The power of each bin, with no reduction.
void power_spectrum(std::span<const Complex> bins, float* power);

// Writes a row of power for each of `totals`, and reduces it on the way: the sum of all its bins,
// and the highest from `first_bin` (0 or 1) on.
void power_sum_max(const Complex* spectra, int length, int first_bin, float* power,
                   std::size_t pitch, std::span<SumMax> totals);

}  // namespace multibeam::kernels::cpu
