#pragma once

#include <cstdint>

namespace multibeam::kernels::gpu {

// A warp multiplies 16 rows of 16 halves by 8 columns, and adds that to float sums. Four lanes in a
// team give rows r and r + 8, in alternate words, and column r. Member m of the team gets columns
// 2m and 2m + 1: of row r in x and y, and of row r + 8 in z and w.
__device__ __forceinline__ void multiply_add(float4& sums, const std::uint32_t* rows,
                                             uint2 column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
      "{%0,%1,%2,%3};"
      : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
      : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(column.x), "r"(column.y));
#else
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums.x), "+f"(sums.y), "+f"(sums.z), "+f"(sums.w)
        : "r"(rows[2 * half]), "r"(rows[2 * half + 1]), "r"(half == 0 ? column.x : column.y));
  }
#endif
}

// The same with sums in half precision: two columns of row r in x, and of row r + 8 in y.
__device__ __forceinline__ void multiply_add(uint2& sums, const std::uint32_t* rows, uint2 column) {
#if __CUDA_ARCH__ >= 800
  asm("mma.sync.aligned.m16n8k16.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3,%4,%5}, {%6,%7}, {%0,%1};"
      : "+r"(sums.x), "+r"(sums.y)
      : "r"(rows[0]), "r"(rows[1]), "r"(rows[2]), "r"(rows[3]), "r"(column.x), "r"(column.y));
#else
  for (int half = 0; half < 2; ++half) {
    asm("mma.sync.aligned.m16n8k8.row.col.f16.f16.f16.f16 {%0,%1}, {%2,%3}, {%4}, {%0,%1};"
        : "+r"(sums.x), "+r"(sums.y)
        : "r"(rows[2 * half]), "r"(rows[2 * half + 1]), "r"(half == 0 ? column.x : column.y));
  }
#endif
}

}  // namespace multibeam::kernels::gpu
