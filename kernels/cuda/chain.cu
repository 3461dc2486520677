// The stages around cuFFT, each a kernel of its own: the baseline, and the path for lengths that
// the fused kernels do not have.

#include <algorithm>

#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/spectra.h"
#include "kernels/cuda/sum_max.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int longest_part = 2048;
constexpr int values_per_load = 4;

// A thread owns two neighbouring samples, and takes them through every pass.
__global__ void chirp_kernel(Batch batch, const float4* __restrict__ samples,
                             float4* __restrict__ chirped) {
  const std::size_t pairs = batch.samples() / 2;
  const std::size_t pair = thread_in_grid();
  if (pair >= pairs) return;
  const float4 two = samples[blockIdx.y * pairs + pair];
  for (int pass = 0; pass < batch.pass_count; ++pass) {
    const Turns factor = batch.passes[pass].chirp_factor;
    const float2 a = times({two.x, two.y}, phasor(radians(chirp_phase(factor, 2 * pair))));
    const float2 b = times({two.z, two.w}, phasor(radians(chirp_phase(factor, 2 * pair + 1))));
    chirped[(pass * batch.polarizations + blockIdx.y) * pairs + pair] = {a.x, a.y, b.x, b.y};
  }
}

__device__ float4 load_power(const float* power, std::size_t first) {
  return __ldcs(reinterpret_cast<const float4*>(power + first));
}

__device__ float4 load_power(const float2* bins, std::size_t first) {
  const float4 low = *reinterpret_cast<const float4*>(bins + first);
  const float4 high = *reinterpret_cast<const float4*>(bins + first + 2);
  return {power_of(float2{low.x, low.y}), power_of(float2{low.z, low.w}),
          power_of(float2{high.x, high.y}), power_of(float2{high.z, high.w})};
}

// Up to a warp owns one part of a spectrum, and adds as it loads.
template <class Value>
__global__ void sum_max_kernel(Batch batch, const Value* __restrict__ values,
                               float* __restrict__ power, SumMaxParts out, int lanes) {
  const int part_length = batch.fft_length / out.per_spectrum;
  const std::size_t part = thread_in_grid() >> (__ffs(lanes) - 1);
  const bool exists = part < batch.all_spectra() * out.per_spectrum;
  const int lane = threadIdx.x & (lanes - 1);
  SumMax own = empty_sum_max();
#pragma unroll 4
  for (int at = lane * values_per_load; exists && at < part_length; at += lanes * values_per_load) {
    const std::size_t first = part * part_length + at;
    const float4 loaded = load_power(values, first);
    if (power != nullptr) *reinterpret_cast<float4*>(power + first) = loaded;
    const int bin = static_cast<int>(first & (batch.fft_length - 1));
    const float four[] = {bin < batch.first_bin ? -1 : loaded.x, loaded.y, loaded.z, loaded.w};
    own.sum += (loaded.x + loaded.y) + (loaded.z + loaded.w);
#pragma unroll
    for (int i = 0; i < values_per_load; ++i) {
      if (four[i] > own.peak) own = {own.sum, four[i], bin + i};
    }
  }
  own = merge_lanes(own, lanes);
  if (exists && lane == 0) out.values[part] = own;
}

template <class Value>
void reduce(const Batch& batch, const Value* values, float* power, const SumMaxParts& out,
            cudaStream_t stream) {
  // Short spectra get fewer lanes, so that each lane still has several loads in flight.
  const int lanes = std::clamp(batch.fft_length / values_per_load / 4, 1, warp_lanes);
  const std::size_t parts = batch.all_spectra() * out.per_spectrum;
  launch(sum_max_kernel<Value>, {blocks_for(parts * lanes, threads), threads}, stream, batch,
         values, power, out, lanes);
}

// Up to a warp owns one spectrum.
__global__ void merge_kernel(SumMaxParts parts, std::size_t spectra, SumMax* merged, int lanes) {
  const std::size_t spectrum = thread_in_grid() / lanes;
  const int lane = threadIdx.x % lanes;
  SumMax own = empty_sum_max();
  const int count = spectrum < spectra ? parts.per_spectrum : 0;
#pragma unroll 4
  for (int part = lane; part < count; part += lanes) {
    merge(own, parts.values[spectrum * parts.per_spectrum + part]);
  }
  own = merge_lanes(own, lanes);
  if (spectrum < spectra && lane == 0) merged[spectrum] = own;
}

}  // namespace

void chirp(const Batch& batch, const float2* samples, float2* chirped, cudaStream_t stream) {
  const dim3 blocks(blocks_for(batch.samples() / 2, threads), batch.polarizations);
  launch(chirp_kernel, {blocks, threads}, stream, batch, reinterpret_cast<const float4*>(samples),
         reinterpret_cast<float4*>(chirped));
}

int chain_parts(int fft_length) { return std::max(fft_length / longest_part, 1); }

void power_sum_max(const Batch& batch, const float2* bins, const SpectraOut& out,
                   cudaStream_t stream) {
  reduce(batch, bins, out.power.values, out.sum_max, stream);
}

void sum_max(const Batch& batch, const float* power, const SumMaxParts& out, cudaStream_t stream) {
  reduce(batch, power, nullptr, out, stream);
}

void merge_parts(const SumMaxParts& parts, std::size_t spectra, SumMax* merged,
                 cudaStream_t stream) {
  const int lanes = parts.per_spectrum < warp_lanes ? 1 : warp_lanes;
  launch(merge_kernel, {blocks_for(spectra * lanes, threads), threads}, stream, parts, spectra,
         merged, lanes);
}

}  // namespace multibeam::kernels::gpu
