#pragma once

// Arithmetic on a float2, which is one complex number, and on a Twin, which is two.

#include <cuda_fp16.h>

#include <type_traits>

namespace multibeam::kernels::gpu {

inline constexpr float two_pi = 6.283185307179586F;

// The same value at two passes, in half precision. It takes a float2's room and instructions.
struct alignas(8) Twin {
  __half2 x, y;
};

template <class Value>
using PartOf = decltype(Value::x);

__device__ __forceinline__ float fused(float a, float b, float c) { return fmaf(a, b, c); }
__device__ __forceinline__ __half2 fused(__half2 a, __half2 b, __half2 c) {
  return __hfma2(a, b, c);
}

template <class Value>
__device__ __forceinline__ Value as(float2 value) {
  if constexpr (std::is_same_v<Value, Twin>) {
    return {__float2half2_rn(value.x), __float2half2_rn(value.y)};
  } else {
    return value;
  }
}

template <class Value>
__device__ __forceinline__ Value times(Value a, Value b) {
  return {fused(a.x, b.x, -(a.y * b.y)), fused(a.x, b.y, a.y * b.x)};
}

template <class Value>
__device__ __forceinline__ PartOf<Value> power_of(Value value) {
  return fused(value.x, value.x, value.y * value.y);
}

// exp(i·radians) from the hardware's sine, which is within 2^-21 from -π to π.
__device__ __forceinline__ float2 phasor(float radians) {
  return {__cosf(radians), __sinf(radians)};
}

// For a value that will not be read again, and so need not stay in the cache.
template <class Value>
__device__ __forceinline__ Value load_once(const Value* value) {
  const float2 bits = __ldcs(reinterpret_cast<const float2*>(value));
  return {reinterpret_cast<const PartOf<Value>&>(bits.x),
          reinterpret_cast<const PartOf<Value>&>(bits.y)};
}

}  // namespace multibeam::kernels::gpu
