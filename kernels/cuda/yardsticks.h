#pragma once

// What the benchmarks measure our kernels against. A search uses none of it.

#include <cuda_runtime_api.h>

#include <cstddef>

namespace multibeam::kernels::gpu {

// Each writes the sum and the maximum of positive values to `result`, on the device. They share a
// work area of library_reduction_bytes().
[[nodiscard]] std::size_t library_reduction_bytes(std::size_t count);
void cub_sum_max(const float* values, std::size_t count, float2* result, void* work,
                 cudaStream_t stream);
void thrust_sum_max(const float* values, std::size_t count, float2* result, void* work,
                    cudaStream_t stream);

// Reads `rows` rows of `pitch` floats, a multiple of 32, in columns 32 floats wide.
void read_columns(const float* values, std::size_t rows, std::size_t pitch, float* unused_result,
                  cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
