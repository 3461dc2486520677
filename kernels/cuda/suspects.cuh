#pragma once

#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/screen.h"

namespace multibeam::kernels::gpu {

inline constexpr float lenient = 1 - screen_margin;
// What a spectrum's mean power becomes on its way into the DCT.
inline constexpr float rough_lag_gain = 1.0F / 128;

// The place in the batch of a twin series' first or second pass.
__device__ inline int pass_of(const Batch& batch, unsigned series, int twin) {
  return min(static_cast<int>(series / batch.polarizations) * 2 + twin, batch.pass_count - 1);
}

// Halfway between those of a base's first and last pass.
__device__ inline Turns base_factor(const Batch& batch, int passes_per_base, int base) {
  const Turns first = batch.passes[base * passes_per_base].chirp_factor;
  const Turns last =
      batch.passes[min((base + 1) * passes_per_base, batch.pass_count) - 1].chirp_factor;
  return first + static_cast<std::int64_t>(last - first) / 2;
}

__device__ inline void suspect(const Suspects& suspects, const Batch& batch, int pass) {
  if (__ldcg(suspects.marks + pass) == 0 && atomicExch(suspects.marks + pass, 1) == 0) {
    suspects.passes[atomicAdd(suspects.count, 1)] = batch.passes[pass];
  }
}

__device__ inline void suspect_above(float bar, float2 values, const Suspects& suspects,
                                     const Batch& batch, unsigned series) {
  if (!(values.x <= bar)) suspect(suspects, batch, pass_of(batch, series, 0));
  if (!(values.y <= bar)) suspect(suspects, batch, pass_of(batch, series, 1));
}

}  // namespace multibeam::kernels::gpu
