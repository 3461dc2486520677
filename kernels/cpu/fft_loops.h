#pragma once

#include <cstdint>

#include "kernels/chirp_phase.h"
#include "kernels/cpu/fft_tables.h"

namespace multibeam::kernels::cpu {

// Samples of a block, with their parts apart, from which a drift is to be removed.
struct ChirpedSamples {
  const float* real;  // the whole block
  const float* imag;
  Turns factor;
  std::uint32_t first;
};

// This processor's vector loops. `work` is aligned, and has two floats for each value.
struct FftLoops {
  int lanes;
  void (*transform)(const FftTables& tables, bool inverse, const Complex* in, Complex* out,
                    float* work);
  // For a power of two whose tables have a width of `lanes`, which is over 1.
  void (*chirped_power)(const FftTables& tables, const ChirpedSamples& samples, float* power,
                        float* work);
};

FftLoops best_fft_loops();

}  // namespace multibeam::kernels::cpu
