#pragma once

#include "kernels/cuda/warp.cuh"

// Steps that all the threads of a block take together. A block is a whole number of warps.
namespace multibeam::kernels::gpu {

// Every thread gets the result. `Combine` must leave a value unchanged by zero.
template <class T, class Combine>
__device__ T reduce_block(T value, Combine combine) {
  __shared__ T of_warp[warp_lanes];
  value = reduce_lanes(value, warp_lanes, combine);
  __syncthreads();
  if (threadIdx.x % warp_lanes == 0) of_warp[threadIdx.x / warp_lanes] = value;
  __syncthreads();
  const unsigned lane = threadIdx.x % warp_lanes;
  return reduce_lanes(lane < blockDim.x / warp_lanes ? of_warp[lane] : T{}, warp_lanes, combine);
}

template <class T>
__device__ T sum_of_block(T value) {
  return reduce_block(value, [](T a, T b) { return a + b; });
}

// Of values that are not negative.
template <class T>
__device__ T max_of_block(T value) {
  return reduce_block(value, [](T a, T b) { return max(a, b); });
}

// Each thread brings one value. True for the one thread whose value has `rank` others before it. It
// needs dynamic shared memory for all the values.
template <class T>
__device__ bool has_rank(T value, unsigned rank) {
  T* values = dynamic_shared<T>();
  values[threadIdx.x] = value;
  __syncthreads();
  unsigned before = 0;
  for (unsigned other = 0; other < blockDim.x; ++other) {
    before += values[other] < value || (values[other] == value && other < threadIdx.x);
  }
  return before == rank;
}

}  // namespace multibeam::kernels::gpu
