#pragma once

#include "kernels/cuda/launch.cuh"

// Reductions over aligned groups of `lanes` lanes, a power of two. The whole warp must call them,
// and every lane gets its group's result.
namespace multibeam::kernels::gpu {

template <class T, class Combine>
__device__ T reduce_lanes(T value, int lanes, Combine combine) {
  for (int step = lanes / 2; step > 0; step /= 2) {
    value = combine(value, __shfl_xor_sync(all_lanes, value, step));
  }
  return value;
}

template <class T>
__device__ T sum_of_lanes(T value, int lanes = warp_lanes) {
  return reduce_lanes(value, lanes, [](T a, T b) { return a + b; });
}

template <class T>
__device__ T max_of_lanes(T value, int lanes = warp_lanes) {
  return reduce_lanes(value, lanes, [](T a, T b) { return max(a, b); });
}

template <class T>
__device__ T min_of_lanes(T value, int lanes = warp_lanes) {
  return reduce_lanes(value, lanes, [](T a, T b) { return min(a, b); });
}

}  // namespace multibeam::kernels::gpu
