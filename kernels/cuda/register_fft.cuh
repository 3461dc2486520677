#pragma once

// Transforms of up to 32 values that one thread holds in registers. Every loop is unrolled, so
// that the indices and the roots of unity are constants.

#include "kernels/cuda/complex.cuh"

namespace multibeam::kernels::gpu {

// exp(-2πi·k / 32), for k from 0 to 7.
__device__ __forceinline__ float2 root_of_32(int k) {
  constexpr float cosines[] = {1.0F,         0.980785280F, 0.923879533F, 0.831469612F, 0.707106781F,
                               0.555570233F, 0.382683432F, 0.195090322F, 0.0F};
  return {cosines[k], -cosines[8 - k]};
}

template <class Value>
__device__ __forceinline__ Value times_minus_i(Value value) {
  return {value.y, -value.x};
}

template <class Value>
__device__ __forceinline__ void butterfly(Value& a, Value& b, Value turned_b) {
  b = {a.x - turned_b.x, a.y - turned_b.y};
  a = {a.x + turned_b.x, a.y + turned_b.y};
}

// a ± w·b in six fused operations.
template <class Value>
__device__ __forceinline__ void turning_butterfly(Value& a, Value& b, Value w) {
  const Value sum{fused(w.x, b.x, fused(-w.y, b.y, a.x)), fused(w.x, b.y, fused(w.y, b.x, a.y))};
  const Value two = as<Value>({2, 2});
  b = {fused(two.x, a.x, -sum.x), fused(two.y, a.y, -sum.y)};
  a = sum;
}

// Joins transforms of half of `span` values, then goes on to the next span.
template <int size, bool shifted, int span, class Value>
__device__ __forceinline__ void join_halves(Value (&values)[size], float shift_bins) {
  const float2 base = shifted ? phasor(shift_bins * (-two_pi / span)) : float2{1, 0};
  constexpr int roots = span < 4 ? 1 : span / 4;  // the other half are these times -i
#pragma unroll
  for (int k = 0; k < roots; ++k) {
    const float2 root = root_of_32(k * 32 / span);
    const Value w = as<Value>(!shifted ? root : k == 0 ? base : times(base, root));
#pragma unroll
    for (int quarter = 0; quarter < span / 2; quarter += roots) {
#pragma unroll
      for (int start = 0; start < size; start += span) {
        Value& a = values[start + quarter + k];
        Value& b = values[start + quarter + k + span / 2];
        if (!shifted && k == 0) {
          butterfly(a, b, quarter == 0 ? b : times_minus_i(b));
        } else {
          turning_butterfly(a, b, quarter == 0 ? w : times_minus_i(w));
        }
      }
    }
  }
  if constexpr (span < size) join_halves<size, shifted, 2 * span>(values, shift_bins);
}

template <int size>
__device__ __forceinline__ int reversed_bits(int index) {
  const int of_32 =
      (index & 1) << 4 | (index & 2) << 2 | (index & 4) | (index & 8) >> 2 | (index & 16) >> 4;
  return of_32 / (32 / size);
}

// The forward transform of `size` of the values, `stride` apart, in place and in natural order.
// If `shifted`, output k is the spectrum at bin k + shift_bins, with a shift from 0 to 1. That is
// all that a later stage of a long FFT is, so no stage needs a separate step for twiddle factors.
template <int size, bool shifted, int stride = 1, class Value>
__device__ __forceinline__ void register_fft(Value* values, float shift_bins = 0) {
  Value work[size];
#pragma unroll
  for (int i = 0; i < size; ++i) work[i] = values[reversed_bits<size>(i) * stride];
  join_halves<size, shifted, 2>(work, shift_bins);
#pragma unroll
  for (int i = 0; i < size; ++i) values[i * stride] = work[i];
}

}  // namespace multibeam::kernels::gpu
