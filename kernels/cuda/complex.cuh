#pragma once

namespace multibeam::kernels::gpu {

inline constexpr float two_pi = 6.283185307179586F;

__device__ __forceinline__ float2 times(float2 a, float2 b) {
  return {a.x * b.x - a.y * b.y, a.x * b.y + a.y * b.x};
}

__device__ __forceinline__ float power_of(float2 value) {
  return value.x * value.x + value.y * value.y;
}

// exp(i·radians) from the hardware's sine, which is within 2^-21 from -π to π.
__device__ __forceinline__ float2 phasor(float radians) {
  return {__cosf(radians), __sinf(radians)};
}

}  // namespace multibeam::kernels::gpu
