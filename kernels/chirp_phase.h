#pragma once

#include <cmath>
#include <cstdint>

#include "kernels/portable.h"

namespace multibeam::kernels {

// The chirp's phase reaches a million turns, more than a float can hold. It is kept in units of
// 2^-64 turn, so that whole turns fall away as the integer wraps.
using Turns = std::uint64_t;

MULTIBEAM_SHARED Turns to_turns(double turns) {
  const double part = std::remainder(turns, 1.0);
  const auto magnitude = static_cast<Turns>(std::round(std::ldexp(std::abs(part), 64)));
  return part < 0 ? 0 - magnitude : magnitude;
}

// The factor c for which removing `drift_hz_s` turns sample n by c·n². Rounding it costs under
// 2^-17 turn at 2^24 samples.
inline Turns chirp_factor(double drift_hz_s, double sample_rate_hz) {
  return to_turns(-0.5 * drift_hz_s / (sample_rate_hz * sample_rate_hz));
}

// Radians in [-π, π).
MULTIBEAM_SHARED float radians(Turns phase) {
  constexpr float radians_per_unit = 6.283185307179586F / 4294967296.0F;
  return static_cast<float>(static_cast<std::int32_t>(phase >> 32)) * radians_per_unit;
}

MULTIBEAM_SHARED Turns chirp_phase(Turns factor, std::uint32_t sample) {
  return factor * (std::uint64_t{sample} * sample);
}

}  // namespace multibeam::kernels
