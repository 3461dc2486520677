#pragma once

#include "kernels/noise.h"

namespace multibeam::kernels::gpu {

// The sample of unit power that fill_noise() puts at `position`, up to rounding.
__device__ inline float2 noise_at(std::uint64_t seed, std::uint64_t position) {
  const std::uint64_t word = random_word(seed, position);
  const auto phase_bits = static_cast<std::int32_t>(word);
  const float share = (static_cast<float>(static_cast<std::int32_t>(word >> 33)) + 0.5F) * 0x1p-31F;
  const float radius = sqrtf(fabsf(logf(share)));
  float2 direction;
  sincospif(static_cast<float>(phase_bits) * 0x1p-32F, &direction.y, &direction.x);
  return {radius * direction.x * (phase_bits & 1 ? -1.0F : 1.0F), radius * direction.y};
}

}  // namespace multibeam::kernels::gpu
