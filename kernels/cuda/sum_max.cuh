#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {

inline constexpr int no_bin = 0x7FFFFFFF;

__device__ inline SumMax empty_sum_max() { return {0, -1, no_bin}; }

__device__ inline void merge(SumMax& into, const SumMax& other) {
  into.sum += other.sum;
  if (other.peak > into.peak || (other.peak == into.peak && other.bin < into.bin)) {
    into.peak = other.peak;
    into.bin = other.bin;
  }
}

// Over aligned groups of `lanes` lanes, a power of two. The whole warp must call it.
__device__ inline SumMax merge_lanes(SumMax own, int lanes) {
  float peak = own.peak;
  for (int step = lanes / 2; step > 0; step /= 2) {
    own.sum += __shfl_xor_sync(all_lanes, own.sum, step);
    peak = fmaxf(peak, __shfl_xor_sync(all_lanes, peak, step));
  }
  int bin = own.peak == peak ? own.bin : no_bin;
  for (int step = lanes / 2; step > 0; step /= 2) {
    bin = min(bin, __shfl_xor_sync(all_lanes, bin, step));
  }
  return {own.sum, peak, bin};
}

}  // namespace multibeam::kernels::gpu
