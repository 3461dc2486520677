#pragma once

#include <cstddef>

#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

inline constexpr int warp_lanes = 32;
inline constexpr unsigned all_lanes = 0xFFFFFFFF;

struct Grid {
  dim3 blocks;
  int threads;
  std::size_t shared_bytes = 0;
};

constexpr unsigned blocks_for(std::size_t items, std::size_t per_block) {
  return static_cast<unsigned>((items + per_block - 1) / per_block);
}

template <class... Parameters, class... Arguments>
void launch(void (*kernel)(Parameters...), const Grid& grid, cudaStream_t stream,
            const Arguments&... arguments) {
  constexpr std::size_t granted_bytes = 47 << 10;
  if (grid.shared_bytes > granted_bytes) {
    // Always the device's most, as other threads may launch this kernel with other sizes.
    check(cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               static_cast<int>(DeviceLimits::query().shared_bytes)),
          "reserving shared memory");
  }
  kernel<<<grid.blocks, grid.threads, grid.shared_bytes, stream>>>(arguments...);
  check(cudaGetLastError(), "starting a kernel");
}

template <class T>
__device__ T* dynamic_shared() {
  extern __shared__ float4 shared_memory[];
  return reinterpret_cast<T*>(shared_memory);
}

__device__ inline std::size_t thread_in_grid() {
  return std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
}

}  // namespace multibeam::kernels::gpu
