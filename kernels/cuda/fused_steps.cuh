#pragma once

// What the fused kernels do before and after their FFT. In all of them blockIdx.x is the series,
// so that blocks which run together read the same samples.

#include "kernels/cuda/block_fft.cuh"
#include "kernels/cuda/spectra.h"
#include "kernels/cuda/sum_max.cuh"

namespace multibeam::kernels::gpu {

// With 128 registers a thread, this many threads fill a multiprocessor.
inline constexpr int resident_threads = 512;

__device__ inline const float2* samples_of_series(const Batch& batch, const float2* samples) {
  return samples + blockIdx.x % batch.polarizations * batch.samples();
}

// Chirps samples first, first + stride … The phase starts exact and goes on by differences of
// 32 bits, which stray by under 10^-6 radians in 32 steps.
template <int count>
__device__ __forceinline__ void chirp_values(float2 (&values)[count], const Batch& batch,
                                             unsigned first, unsigned stride) {
  const Turns factor = batch.passes[blockIdx.x / batch.polarizations].chirp_factor;
  const auto top = [](Turns phase) { return static_cast<unsigned>(phase >> 32); };
  unsigned phase = top(chirp_phase(factor, first));
  unsigned step = top(factor * stride * (2 * first + stride));
  const unsigned bend = top(2 * chirp_phase(factor, stride));
#pragma unroll
  for (int i = 0; i < count; ++i) {
    values[i] = times(values[i], phasor(radians(Turns{phase} << 32)));
    phase += step;
    step += bend;
  }
}

// Stores the power of one transform, and its sum/max warp by warp. `transform` counts within the
// series; it is a spectrum, or one of a spectrum's `rows` rows.
template <int length, int rows>
__device__ __forceinline__ void store_results(const float (&power)[BlockFft<length>::held],
                                              const Batch& batch, unsigned transform,
                                              const SpectraOut& out) {
  using Fft = BlockFft<length>;
  constexpr int lanes = Fft::team < warp_lanes ? Fft::team : warp_lanes;
  const unsigned transforms = batch.spectra * rows;
  const bool exists = transform < transforms;
  const std::size_t in_batch = std::size_t{blockIdx.x} * transforms + transform;
  if (exists && out.power.values != nullptr) {
    float* own = out.power.values + in_batch * length + Fft::member();
#pragma unroll
    for (int i = 0; i < Fft::held; ++i) own[i * Fft::team] = power[i];
  }

  const int lowest_bin = Fft::member() * rows + transform % rows;
  const float lowest_power = lowest_bin < batch.first_bin ? -1 : power[0];
  SumMax own{power[0], lowest_power, 0};
#pragma unroll
  for (int i = 1; i < Fft::held; ++i) {
    own.sum += power[i];
    if (power[i] > own.peak) own.bin = i;
    own.peak = fmaxf(own.peak, power[i]);
  }
  own.bin = lowest_bin + own.bin * (Fft::team * rows);
  own = merge_lanes(own, lanes);
  if (exists && threadIdx.x % lanes == 0) {
    out.sum_max.values[(in_batch * Fft::team + Fft::member()) / lanes] = own;
  }
}

template <int count>
__device__ __forceinline__ void to_power(const float2 (&values)[count], float (&power)[count]) {
#pragma unroll
  for (int i = 0; i < count; ++i) power[i] = power_of(values[i]);
}

// Calls `action` with BlockFft<length>{}, for a power of two from `shortest` to `longest`.
template <int shortest, int longest, class Action>
void with_length(int length, const Action& action) {
  if (length == shortest) return action(BlockFft<shortest>{});
  if constexpr (shortest < longest) {
    with_length<2 * shortest, longest>(length, action);
  } else {
    throw std::logic_error{"no fused kernel has this length"};
  }
}

}  // namespace multibeam::kernels::gpu
