#pragma once

#include <array>

namespace multibeam::kernels {

// A short stretch of a tone of amplitude 1. Its parts are apart so that it is made in vectors.
struct ToneRun {
  static constexpr int samples = 128;
  std::array<float, samples> real, imag;
};

// The tone whose phase at sample n is turns + n·turns_per_sample + n²·turns_per_sample2. It is
// right to 2·10^-6 turn, and the same on every machine.
ToneRun tone_run(double turns, double turns_per_sample, double turns_per_sample2);

}  // namespace multibeam::kernels
