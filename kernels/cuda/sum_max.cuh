#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/warp.cuh"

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
  const float sum = sum_of_lanes(own.sum, lanes);
  const float peak = max_of_lanes(own.peak, lanes);
  return {sum, peak, min_of_lanes(own.peak == peak ? own.bin : no_bin, lanes)};
}

}  // namespace multibeam::kernels::gpu
