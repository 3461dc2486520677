#include "kernels/noise.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

// A fused multiply-add would round differently on the machines that have one.
#if defined(__clang__)
#pragma clang fp contract(off)
#else
#pragma GCC optimize("fp-contract=off")
#endif

namespace multibeam::kernels {
namespace {

// The series stand in for the C library's functions, whose last bits differ between versions.
// They have no branches, so that the compiler vectorises the loop that calls them.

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

}  // namespace

// Box and Muller's method, one word a sample: 31 bits set the power, so it reaches 22 times its
// mean, and 32 the phase.
void fill_noise(std::uint64_t seed, std::int64_t first, float rms, std::span<Complex> out) {
  constexpr std::size_t batch = 64;
  constexpr float quarter_turn = 1.57079633F;
  std::array<std::int32_t, batch> power_bits{};
  std::array<std::int32_t, batch> phase_bits{};
  std::array<float, batch> real{};
  std::array<float, batch> imag{};
  for (std::size_t done = 0; done < out.size(); done += batch) {
    const std::size_t count = std::min(batch, out.size() - done);
    for (std::size_t i = 0; i < count; ++i) {
      const std::uint64_t word = random_word(seed, static_cast<std::uint64_t>(first) + done + i);
      power_bits[i] = static_cast<std::int32_t>(word >> 33);
      phase_bits[i] = static_cast<std::int32_t>(word);
    }
    for (std::size_t i = 0; i < batch; ++i) {
      const float share = (static_cast<float>(power_bits[i]) + 0.5F) * 0x1p-31F;
      const float radius = rms * std::sqrt(std::abs(series_log(share)));
      const float angle = static_cast<float>(phase_bits[i]) * (quarter_turn * 0x1p-31F);
      const auto side = static_cast<float>(1 - 2 * (phase_bits[i] & 1));
      real[i] = radius * side * series_sine(quarter_turn - std::abs(angle));
      imag[i] = radius * series_sine(angle);
    }
    for (std::size_t i = 0; i < count; ++i) out[done + i] = {real[i], imag[i]};
  }
}

}  // namespace multibeam::kernels
