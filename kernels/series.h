#pragma once

#include <bit>
#include <cmath>
#include <cstdint>

// These series stand in for the C library's functions, whose last bits differ between versions.
// They have no branches, so that the compiler vectorises the loop that calls them.

// A fused multiply-add would round differently on the machines that have one. This holds for the
// rest of any file that includes this one.
#if defined(__clang__)
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif

namespace multibeam::kernels {

inline constexpr float quarter_turn = 1.57079633F;

inline float series_log(float value) {
  constexpr std::int32_t root_half_bits = 0x3F3504F3;
  const std::int32_t exponent = (std::bit_cast<std::int32_t>(value) - root_half_bits) >> 23;
  const auto mantissa =
      std::bit_cast<float>(std::bit_cast<std::int32_t>(value) - exponent * (1 << 23));
  const float ratio = (mantissa - 1) / (mantissa + 1);
  const float square = ratio * ratio;
  return static_cast<float>(exponent) * 0.69314718F +
         ratio * (2 + square * (2 / 3.F + square * (2 / 5.F + square * (2 / 7.F))));
}

// For angles within ±π/2.
inline float series_sine(float angle) {
  const float square = angle * angle;
  const float tail = -1 / 5040.F + square * (1 / 362880.F - square * (1 / 39916800.F));
  return angle * (1 + square * (-1 / 6.F + square * (1 / 120.F + square * tail)));
}

}  // namespace multibeam::kernels
