#include <numbers>

#include "kernels/cuda/dedrift.h"
#include "kernels/cuda/warp.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int warps = 8;
constexpr int threads = warps * warp_lanes;
constexpr int cells_per_lane = cells_per_bin / warp_lanes;

__device__ float* row_of(const Rows& rows, unsigned row) {
  return rows.values + std::size_t{row} * rows.stride;
}

// Every lane gets the warp's sums.
__device__ NoiseSums sums_of_warp(const NoiseSums& own) {
  return {sum_of_lanes(own.count), sum_of_lanes(own.u),      sum_of_lanes(own.uu),
          sum_of_lanes(own.r),     sum_of_lanes(own.ur),     sum_of_lanes(own.rr),
          sum_of_lanes(own.rrr),   sum_of_lanes(own.r_next), max_of_lanes(own.largest)};
}

// Every thread gets the block's sums.
__device__ NoiseSums sums_of_block(const NoiseSums& own) {
  __shared__ float room[warps][sizeof(NoiseSums) / sizeof(float)];
  auto* of_warp = reinterpret_cast<NoiseSums*>(room);
  const int lane = threadIdx.x % warp_lanes;
  const NoiseSums sums = sums_of_warp(own);
  __syncthreads();  // the last pass's have been read
  if (lane == 0) of_warp[threadIdx.x / warp_lanes] = sums;
  __syncthreads();
  return sums_of_warp(lane < warps ? of_warp[lane] : NoiseSums{});
}

// A thread block owns one block of one row, which stays in L1 from one pass to the next.
__global__ void __launch_bounds__(threads)
    sigmas_kernel(Rows rows, int block_channels, NoiseLine* lines) {
  const int first = blockIdx.x * block_channels;
  const int count = min(block_channels, rows.width - first);
  float* power = row_of(rows, blockIdx.y) + first;
  const NoiseLine fitted = fit_noise_line([&](const NoiseLine& line, float limit) {
    NoiseSums sums;
    for (int at = threadIdx.x; at < count; at += threads) {
      const float place = place_in_block(at, count);
      const float value = in_sigmas(power[at], line, place);
      const float next = in_sigmas(power[at + 1 < count ? at + 1 : 0], line, place);
      if (!(fabsf(value) <= limit)) continue;
      sums.count += 1;
      sums.u += place;
      sums.uu += place * place;
      sums.r += value;
      sums.ur += place * value;
      sums.rr += value * value;
      sums.rrr += value * value * value;
      sums.r_next += fabsf(next) <= limit ? value * next : 0;
      sums.largest = max(sums.largest, fabsf(value));
    }
    return sums_of_block(sums);
  });
  for (int at = threadIdx.x; at < count; at += threads) {
    const float value = in_sigmas(power[at], fitted, place_in_block(at, count));
    power[at] = fabsf(value) <= FLT_MAX ? value : 0;
  }
  if (threadIdx.x == 0) lines[blockIdx.x * gridDim.y + blockIdx.y] = fitted;
}

// In these two, a thread owns one value of the result.
__global__ void halve_kernel(Rows from, Rows to) {
  const auto at = static_cast<int>(thread_in_grid());
  if (at >= to.width) return;
  const float* pair = row_of(from, blockIdx.y) + 2 * at;
  row_of(to, blockIdx.y)[at] = pair[0] + (2 * at + 1 < from.width ? pair[1] : 0);
}

__global__ void filter_kernel(Rows groups, CellFilter filter, int first_cell, Rows cells) {
  const auto at = static_cast<int>(thread_in_grid());
  if (at >= cells.width) return;
  const int cell = first_cell + at;
  const bool pair = filter.taps == 0 && (cell & 1) != 0;
  const int first = filter.taps == 0 ? cell >> 1 : cell;
  const int end = min(first + (filter.taps == 0 ? 1 + pair : filter.taps), groups.width);
  float sum = 0;
  for (int group = max(first, 0); group < end; ++group) sum += row_of(groups, blockIdx.y)[group];
  row_of(cells, blockIdx.y)[at] =
      sum * (pair ? filter.gain / std::numbers::sqrt2_v<float> : filter.gain);
}

// A warp adds up one bin of one sum. Its lanes read neighbouring cells, and share each term.
__device__ void add_terms(const SumTables& stage, int sum, const Rows& from, int cell,
                          float (&values)[cells_per_lane]) {
  for (float& value : values) value = 0;
  const int end = stage.first_term[sum + 1];
#pragma unroll 4
  for (int index = stage.first_term[sum]; index < end; ++index) {
    const Term term = stage.terms[index];
    const float* cells = row_of(from, term.row) + term.offset + cell;
    for (int at = 0; at < cells_per_lane; ++at) values[at] += __ldg(cells + at * warp_lanes);
  }
}

// A thread block owns one bin of eight sums, which mostly read the same cells.
__global__ void __launch_bounds__(threads) sum_kernel(SumTables stage, Rows from, Rows to) {
  const int sum = blockIdx.y * warps + threadIdx.x / warp_lanes;
  const int cell = blockIdx.x * cells_per_bin + threadIdx.x % warp_lanes;
  if (sum >= stage.sums) return;
  float values[cells_per_lane];
  add_terms(stage, sum, from, cell, values);
  for (int at = 0; at < cells_per_lane; ++at) row_of(to, sum)[cell + at * warp_lanes] = values[at];
}

// A thread block owns one bin, and its warps take the slopes in turn, so the bin's rows come from
// L1.
__global__ void __launch_bounds__(threads) peak_kernel(SumTables stage, Rows from, float* highest) {
  __shared__ float of_warp[warps];
  const int lane = threadIdx.x % warp_lanes;
  float best = 0;
  for (int slope = threadIdx.x / warp_lanes; slope < stage.sums; slope += warps) {
    float values[cells_per_lane];
    add_terms(stage, slope, from, blockIdx.x * cells_per_bin + lane, values);
    for (const float value : values) best = max(best, value);
  }
  best = max_of_lanes(best);
  if (lane == 0) of_warp[threadIdx.x / warp_lanes] = best;
  __syncthreads();
  best = max_of_lanes(of_warp[lane % warps], warps);
  if (threadIdx.x == 0) highest[blockIdx.x] = best;
}

Grid grid_over(const Rows& rows, int values_per_block) {
  return {dim3(blocks_for(rows.width, values_per_block), rows.count), threads};
}

}  // namespace

void to_sigmas(const Rows& power, int block_channels, NoiseLine* lines, cudaStream_t stream) {
  launch(sigmas_kernel, grid_over(power, block_channels), stream, power, block_channels, lines);
}

void halve_channels(const Rows& from, const Rows& to, cudaStream_t stream) {
  launch(halve_kernel, grid_over(to, threads), stream, from, to);
}

void filter_cells(const Rows& groups, const CellFilter& filter, int first_cell, const Rows& cells,
                  cudaStream_t stream) {
  launch(filter_kernel, grid_over(cells, threads), stream, groups, filter, first_cell, cells);
}

void sum_stage(const SumTables& stage, const Rows& from, const Rows& to, cudaStream_t stream) {
  launch(sum_kernel, {dim3(to.width / cells_per_bin, blocks_for(stage.sums, warps)), threads},
         stream, stage, from, to);
}

void peak_stage(const SumTables& stage, const Rows& from, std::span<float> highest,
                cudaStream_t stream) {
  launch(peak_kernel, {dim3(highest.size()), threads}, stream, stage, from, highest.data());
}

}  // namespace multibeam::kernels::gpu
