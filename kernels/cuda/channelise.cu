#include "kernels/cuda/channelise.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/filter_bank.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int tile = 32;
constexpr int taps_per_branch = FilterBank::taps_per_branch;

// A thread owns one branch of one output sample. The cache serves the repeated reads many times
// faster than the bus brings new samples.
__global__ void filter_kernel(BankShape shape, const float2* __restrict__ input,
                              const float* __restrict__ taps, float2* sums) {
  const std::size_t index = thread_in_grid();
  const std::size_t output = index / shape.branches;
  if (output >= shape.outputs) return;
  const int branch = index % shape.branches;
  input += output * (shape.branches / 4 * 3) + branch;
  float2 sum{};
#pragma unroll
  for (int tap = 0; tap < taps_per_branch; ++tap) {
    const float2 sample = input[tap * shape.branches];
    const float weight = taps[tap * shape.branches + branch];
    sum = {fmaf(weight, sample.x, sum.x), fmaf(weight, sample.y, sum.y)};
  }
  sums[index] = sum;
}

__device__ float2 times_power_of_i(float2 value, unsigned exponent) {
  if (exponent & 1) value = {-value.y, value.x};
  return exponent & 2 ? float2{-value.x, -value.y} : value;
}

// A block transposes one tile, so that both its reads and its writes are in runs.
__global__ void gather_kernel(BankShape shape, const float2* bins, const int* subbands, int count,
                              float2* outputs) {
  auto* values = dynamic_shared<float2[tile + 1]>();
  const int lane = threadIdx.x % tile;
  const int first_output = blockIdx.x * tile;
  const int first_listed = blockIdx.y * tile;
  for (int row = threadIdx.x / tile; row < tile; row += threads / tile) {
    const int output = first_output + row;
    if (output >= shape.outputs || first_listed + lane >= count) continue;
    const int subband = subbands[first_listed + lane];
    const int bin = (subband % shape.branches + shape.branches) % shape.branches;
    values[row][lane] = times_power_of_i(bins[std::size_t{1} * output * shape.branches + bin],
                                         static_cast<unsigned>(subband) * output);
  }
  __syncthreads();
  for (int row = threadIdx.x / tile; row < tile; row += threads / tile) {
    if (first_output + lane >= shape.outputs || first_listed + row >= count) continue;
    outputs[std::size_t{1} * (first_listed + row) * shape.outputs + first_output + lane] =
        values[lane][row];
  }
}

}  // namespace

void filter_branches(const BankShape& shape, const float2* input, const float* taps, float2* sums,
                     cudaStream_t stream) {
  const std::size_t count = static_cast<std::size_t>(shape.outputs) * shape.branches;
  launch(filter_kernel, {blocks_for(count, threads), threads}, stream, shape, input, taps, sums);
}

void gather_subbands(const BankShape& shape, const float2* bins, const int* subbands, int count,
                     float2* outputs, cudaStream_t stream) {
  const dim3 blocks(blocks_for(shape.outputs, tile), blocks_for(count, tile));
  launch(gather_kernel, {blocks, threads, tile * (tile + 1) * sizeof(float2)}, stream, shape, bins,
         subbands, count, outputs);
}

}  // namespace multibeam::kernels::gpu
