#pragma once

// What the fused kernels do before and after their FFT. In all of them blockIdx.x is the series,
// so that blocks which run together read the same samples. Each step is here twice: in float32 for
// a series, and in half precision for the screen's twin series.

#include "kernels/cuda/block_fft.cuh"
#include "kernels/cuda/spectra.h"
#include "kernels/cuda/sum_max.cuh"
#include "kernels/cuda/suspects.cuh"

namespace multibeam::kernels::gpu {

// With 128 registers a thread, this many threads fill a multiprocessor.
inline constexpr int resident_threads = 512;

template <class Sample>
__device__ const Sample* samples_of_series(const Batch& batch, const Sample* samples) {
  const unsigned first = batch.block_of(blockIdx.x) * batch.polarizations;
  return samples + (first + blockIdx.x % batch.polarizations) * batch.samples();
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

template <int count>
__device__ __forceinline__ void load_chirped(float2 (&values)[count], const Batch& batch,
                                             const float2* samples, unsigned first,
                                             unsigned stride) {
  samples = samples_of_series(batch, samples) + first;
#pragma unroll
  for (int i = 0; i < count; ++i) values[i] = __ldg(samples + i * stride);
  chirp_values(values, batch, first, stride);
}

// Sample n of a twin is turned by factor · n² + tuning · n.
struct TwinChirp {
  Turns factor, tuning;
};

struct TwoPasses {
  const HalfPair* samples;

  __device__ TwinChirp chirp(const Batch& batch, int twin) const {
    return {batch.passes[pass_of(batch, blockIdx.x, twin)].chirp_factor, 0};
  }
};

struct Bases {
  const HalfPair* samples;
  int passes_per_base;

  __device__ TwinChirp chirp(const Batch& batch, int twin) const {
    const Turns half_bin = Turns{1} << (64 - __ffs(batch.fft_length));
    return {base_factor(batch, passes_per_base, blockIdx.x / batch.polarizations),
            -twin * half_bin};
  }
};

// The phase is a parabola in float32 about the middle sample, and strays by under 2^-12 radians.
template <int count, class Twins>
__device__ __forceinline__ void load_chirped(Twin (&values)[count], const Batch& batch,
                                             const Twins& twins, unsigned first, unsigned stride) {
  const HalfPair* samples = samples_of_series(batch, twins.samples) + first;
  HalfPair loaded[count];
#pragma unroll
  for (int i = 0; i < count; ++i) loaded[i] = __ldg(samples + i * stride);
  const unsigned middle = first + count / 2 * stride;
  float phases[2], steps[2], bends[2];
#pragma unroll
  for (int twin = 0; twin < 2; ++twin) {
    const auto [factor, tuning] = twins.chirp(batch, twin);
    phases[twin] =
        radians(chirp_phase(factor, middle) + tuning * (middle & (batch.fft_length - 1)));
    steps[twin] = radians((2 * factor * middle + tuning) * stride);
    bends[twin] = radians(chirp_phase(factor, stride));
  }
#pragma unroll
  for (int i = 0; i < count; ++i) {
    const auto from_middle = static_cast<float>(i - count / 2);
    const auto turn_of = [&](int twin) {
      return phasor(fmaf(steps[twin], from_middle,
                         fmaf(bends[twin], from_middle * from_middle, phases[twin])));
    };
    const float2 one = turn_of(0);
    const float2 other = turn_of(1);
    const auto sample = reinterpret_cast<const __half2&>(loaded[i]);
    values[i] = times(Twin{__low2half2(sample), __high2half2(sample)},
                      Twin{__floats2half2_rn(one.x, other.x), __floats2half2_rn(one.y, other.y)});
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
  const auto store_power = [&] {
    if (!exists || out.power.values == nullptr) return;
    float* own = out.power.values + in_batch * length + Fft::member();
#pragma unroll
    for (int i = 0; i < Fft::held; ++i) own[i * Fft::team] = power[i];
  };
  constexpr bool warp_has_spectrum = rows == 1 && Fft::team <= warp_lanes;
  if (!warp_has_spectrum) store_power();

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
  if (warp_has_spectrum && !(own.peak * length < out.least_peak * own.sum)) store_power();
  if (exists && threadIdx.x % lanes == 0) {
    out.sum_max.values[(in_batch * Fft::team + Fft::member()) / lanes] = own;
  }
}

__device__ inline float level_of(const Batch& batch, unsigned spectrum, const RoughOut& out) {
  return out.levels[blockIdx.x % batch.polarizations * batch.spectra + spectrum];
}

// The spectrum's mean is known, so each thread can judge its own bins. Every transform exists.
template <int length, int rows>
__device__ __forceinline__ void store_results(const __half2 (&power)[BlockFft<length>::held],
                                              const Batch& batch, unsigned transform,
                                              const RoughOut& out) {
  using Fft = BlockFft<length>;
  const float bar = lenient * out.spike_bar * level_of(batch, transform / rows, out);
  __half2 peak = power[0];
#pragma unroll
  for (int i = 1; i < Fft::held; ++i) peak = __hmax2(peak, power[i]);
  suspect_above(bar, __half22float2(peak), out.suspects, batch, blockIdx.x);
}

template <int count, class Value>
__device__ __forceinline__ void to_power(const Value (&values)[count],
                                         PartOf<Value> (&power)[count]) {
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
