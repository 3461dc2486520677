#include <algorithm>

#include "kernels/cuda/lags.h"
#include "kernels/cuda/register_fft.cuh"
#include "kernels/cuda/spectra.h"
#include "kernels/cuda/sum_max.cuh"
#include "kernels/cuda/suspects.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int lags_per_part = 2048;

constexpr int row_length = fused_lags_length / split_rows;
constexpr int row_pairs = split_rows / 2;
constexpr int warps_per_spectrum = row_length / 2 / warp_lanes + 1;

// Turned by a quarter of a sample, bin j of the reordered power's FFT holds the DCT at j in its
// real part, and at fft_length - j in its imaginary part.
template <class Value>
__device__ Value dct_pair(Value bin, int index, int fft_length) {
  return times(bin, as<Value>(phasor(static_cast<float>(index) * (-two_pi / 4 / fft_length))));
}

__device__ void add_lag(SumMax& into, int lag, float dct) {
  merge(into, {dct * dct, lag == 0 ? -1 : dct * dct, lag});
}

__device__ void add_lag(__half2& highest, int, __half2 dct) {
  highest = __hmax2(highest, __habs2(dct));
}

// Bin `column` of the 16 real transforms gives bins column, column + 2·row_length … of the whole.
template <class Tally, class Value>
__device__ __forceinline__ void add_column(Tally& into, Value (&values)[row_pairs], int column) {
  register_fft<row_pairs, true>(values, static_cast<float>(column) / (2 * row_length));
  const bool is_own_mirror = column % row_length == 0;
#pragma unroll
  for (int i = 0; i < row_pairs; ++i) {
    const int index = column + i * 2 * row_length;
    const Value dct = dct_pair(values[i], index, fused_lags_length);
    if (i < row_pairs / 2) {
      add_lag(into, index, dct.x);
    } else if (!is_own_mirror) {
      add_lag(into, fused_lags_length - index, dct.y);
    }
  }
}

// A thread owns a column and its mirror image, since telling a real transform's bins apart needs
// both. That leaves nothing to exchange between threads. The DCT comes out doubled.
template <class Tally, class Value>
__device__ __forceinline__ void add_own_columns(Tally& into, const Value* rows) {
  const unsigned part = thread_in_grid() / warp_lanes;
  const int column = part % warps_per_spectrum * warp_lanes + threadIdx.x % warp_lanes;
  if (column > row_length / 2) return;
  rows += std::size_t{part / warps_per_spectrum} * fused_lags_length;
  const auto turn = as<Value>(phasor(static_cast<float>(column) * (-two_pi / (2 * row_length))));
  const Value* mirror = rows + (row_length - column) % row_length;
  Value low[row_pairs];
  Value high[row_pairs];
#pragma unroll
  for (int pair = 0; pair < row_pairs; ++pair) {
    low[pair] = load_once(rows + column + 2 * pair * row_length);
    high[pair] = load_once(mirror + 2 * pair * row_length);
  }
#pragma unroll
  for (int pair = 0; pair < row_pairs; ++pair) {
    Value even{low[pair].x + high[pair].x, low[pair].y - high[pair].y};
    Value odd{low[pair].y + high[pair].y, high[pair].x - low[pair].x};
    turning_butterfly(even, odd, turn);
    low[pair] = even;
    high[pair] = {odd.x, -odd.y};
  }
  add_column(into, low, column);
  if (column < row_length / 2) add_column(into, high, row_length - column);
}

__global__ void __launch_bounds__(threads, 4)
    fused_lags_kernel(std::size_t spectra, const float2* rows, SumMaxParts out) {
  const unsigned part = thread_in_grid() / warp_lanes;
  if (part / warps_per_spectrum >= spectra) return;
  SumMax own = empty_sum_max();
  add_own_columns(own, rows);
  own = merge_lanes(own, warp_lanes);
  if (threadIdx.x % warp_lanes == 0) out.values[part] = own;
}

__global__ void __launch_bounds__(threads, 4)
    rough_lags_kernel(Batch batch, const Twin* rows, float bar, Suspects suspects) {
  const unsigned series = thread_in_grid() / (warp_lanes * warps_per_spectrum) / batch.spectra;
  if (series >= twin_series(batch)) return;
  __half2 highest = __float2half2_rn(0);
  add_own_columns(highest, rows);
  suspect_above(bar, __half22float2(highest), suspects, batch, series);
}

// The even bins upwards and then the odd ones downwards: Makhoul's order, which makes a DCT an FFT
// of the same length.
__global__ void order_kernel(Batch batch, PowerArray power, float* ordered) {
  const std::size_t index = thread_in_grid();
  if (index >= batch.series() * batch.samples()) return;
  const int place = index & (batch.fft_length - 1);
  const int bin = 2 * place < batch.fft_length ? 2 * place : 2 * (batch.fft_length - place) - 1;
  ordered[index] = power.values[index - place + power.position_of(bin)];
}

// A warp owns one part of a spectrum's lags.
__global__ void lags_kernel(Batch batch, const float2* bins, SumMaxParts out) {
  const std::size_t part = thread_in_grid() / warp_lanes;
  const std::size_t spectrum = part / out.per_spectrum;
  if (spectrum >= batch.all_spectra()) return;
  const int lags = batch.fft_length / 2;
  const int first = part % out.per_spectrum * lags_per_part;
  const int end = min(first + lags_per_part, lags);
  bins += spectrum * (lags + 1);
  SumMax own = empty_sum_max();
#pragma unroll 4
  for (int lag = first + threadIdx.x % warp_lanes; lag < end; lag += warp_lanes) {
    add_lag(own, lag, dct_pair(bins[lag], lag, batch.fft_length).x);
  }
  own = merge_lanes(own, warp_lanes);
  if (threadIdx.x % warp_lanes == 0) out.values[part] = own;
}

Grid warp_per_part(const Batch& batch, const SumMaxParts& parts) {
  return {blocks_for(batch.all_spectra() * parts.per_spectrum * warp_lanes, threads), threads};
}

}  // namespace

int fused_lag_parts() { return warps_per_spectrum; }

void finish_fused_lags(const Batch& batch, const float2* rows, const SumMaxParts& out,
                       cudaStream_t stream) {
  launch(fused_lags_kernel, warp_per_part(batch, out), stream, batch.all_spectra(), rows, out);
}

// The sum over all lags is at least lag 0's square, which is known, and four fifths of it in noise.
void screen_lags(const Batch& batch, const float2* rows, float bar, const Suspects& suspects,
                 cudaStream_t stream) {
  constexpr float lag_zero = 2 * rough_lag_gain * fused_lags_length;
  const std::size_t spectra = static_cast<std::size_t>(twin_series(batch)) * batch.spectra;
  launch(rough_lags_kernel,
         {blocks_for(spectra * warps_per_spectrum * warp_lanes, threads), threads}, stream, batch,
         reinterpret_cast<const Twin*>(rows),
         lag_zero * std::sqrt(lenient * bar / fused_lags_length), suspects);
}

int lag_parts(int fft_length) { return std::max(fft_length / 2 / lags_per_part, 1); }

void order_for_dct(const Batch& batch, const PowerArray& power, float* ordered,
                   cudaStream_t stream) {
  constexpr int wide = 512;
  launch(order_kernel, {blocks_for(batch.series() * batch.samples(), wide), wide}, stream, batch,
         power, ordered);
}

void finish_lags(const Batch& batch, const float2* bins, const SumMaxParts& out,
                 cudaStream_t stream) {
  launch(lags_kernel, warp_per_part(batch, out), stream, batch, bins, out);
}

}  // namespace multibeam::kernels::gpu
