#include <thrust/iterator/transform_iterator.h>
#include <thrust/reduce.h>
#include <thrust/system/cuda/execution_policy.h>

#include <cub/device/device_reduce.cuh>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/yardsticks.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int rows_per_thread = 8;

struct Twice {
  __host__ __device__ float2 operator()(float value) const { return {value, value}; }
};

struct SumAndMax {
  __host__ __device__ float2 operator()(float2 a, float2 b) const {
    return {a.x + b.x, fmaxf(a.y, b.y)};
  }
};

// Keeps Thrust from allocating inside the timed region.
struct Lender {
  using value_type = char;
  char* memory;

  char* allocate(std::ptrdiff_t /*bytes*/) const { return memory; }
  void deallocate(char* /*memory*/, std::size_t /*bytes*/) const {}
};

std::size_t reduce_by_cub(const float* values, std::size_t count, float2* result, void* work,
                          std::size_t work_bytes, cudaStream_t stream) {
  check(
      cub::DeviceReduce::Reduce(work, work_bytes, thrust::make_transform_iterator(values, Twice{}),
                                result, static_cast<int>(count), SumAndMax{}, float2{}, stream),
      "reducing");
  return work_bytes;
}

// A warp owns a few rows of one column, and the warps that follow go down that column.
__global__ void columns_kernel(const float* __restrict__ values, unsigned rows, unsigned pitch,
                               float* unused_result) {
  const unsigned groups = (rows + rows_per_thread - 1) / rows_per_thread;
  const unsigned warp = thread_in_grid() / warp_lanes;
  const unsigned column = warp / groups * warp_lanes + threadIdx.x % warp_lanes;
  if (column >= pitch) return;
  float sum = 0;
#pragma unroll
  for (int i = 0; i < rows_per_thread; ++i) {
    const std::size_t row = warp % groups * rows_per_thread + i;
    sum += row < rows ? values[row * pitch + column] : 0;
  }
  if (sum < 0) *unused_result = sum;
}

}  // namespace

std::size_t library_reduction_bytes(std::size_t count) {
  constexpr std::size_t thrust_extra_bytes = 1 << 20;
  return reduce_by_cub(nullptr, count, nullptr, nullptr, 0, nullptr) + thrust_extra_bytes;
}

void cub_sum_max(const float* values, std::size_t count, float2* result, void* work,
                 cudaStream_t stream) {
  reduce_by_cub(values, count, result, work, library_reduction_bytes(count), stream);
}

void thrust_sum_max(const float* values, std::size_t count, float2* result, void* work,
                    cudaStream_t stream) {
  Lender lender{static_cast<char*>(work)};
  const auto pairs = thrust::make_transform_iterator(values, Twice{});
  const float2 total = thrust::reduce(thrust::cuda::par(lender).on(stream), pairs, pairs + count,
                                      float2{}, SumAndMax{});
  copy(&total, 1, result, stream);
}

void read_columns(const float* values, std::size_t rows, std::size_t pitch, float* unused_result,
                  cudaStream_t stream) {
  const std::size_t count = blocks_for(rows, rows_per_thread) * pitch;
  launch(columns_kernel, {blocks_for(count, threads), threads}, stream, values, rows, pitch,
         unused_result);
}

}  // namespace multibeam::kernels::gpu
