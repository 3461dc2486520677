#include "kernels/tone.h"

#include <cmath>
#include <cstdint>

#include "kernels/series.h"

namespace multibeam::kernels {
namespace {

// In units of 2^-32 turn, so that whole turns fall away as the integer wraps.
std::uint32_t fixed_point(double turns) {
  return static_cast<std::uint32_t>(std::llround((turns - std::floor(turns)) * 0x1p32));
}

inline float sine_of(std::uint32_t phase) {
  // The sine is even about a quarter turn, which folds every phase into the series' range.
  const auto from_peak = static_cast<std::int32_t>(phase - (1U << 30));
  return series_sine(quarter_turn -
                     std::abs(static_cast<float>(from_peak)) * (quarter_turn * 0x1p-30F));
}

}  // namespace

ToneRun tone_run(double turns, double turns_per_sample, double turns_per_sample2) {
  const std::uint32_t start = fixed_point(turns);
  const std::uint32_t step = fixed_point(turns_per_sample);
  const std::uint32_t curve = fixed_point(turns_per_sample2);
  ToneRun run;
  for (std::uint32_t n = 0; n < ToneRun::samples; ++n) {
    const std::uint32_t phase = start + n * (step + n * curve);
    run.real[n] = sine_of(phase + (1U << 30));
    run.imag[n] = sine_of(phase);
  }
  return run;
}

}  // namespace multibeam::kernels
