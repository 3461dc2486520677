#pragma once

// Transforms of 8 to 16384 values within one thread block. A thread holds 32 values, so that even
// the longest takes three stages and two exchanges through shared memory, whose bandwidth would
// otherwise set the pace. The stages are Stockham's: input and output are both in natural order.

#include <cstddef>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/register_fft.cuh"

namespace multibeam::kernels::gpu {

template <int length>
struct BlockFft {
  static constexpr int held = length < 32 ? length : 32;
  // The threads of one transform. Member m holds values m, m + team, m + 2·team …
  static constexpr int team = length / held;
  static constexpr int threads = team < 128 ? 128 : team;
  static constexpr int transforms = threads / team;
  static constexpr std::size_t shared_bytes = threads * (held + 1) * sizeof(float2);

  // A gap after every `held` values keeps each access free of bank conflicts.
  __device__ static constexpr unsigned padded(unsigned index) { return index + index / held; }

  __device__ static unsigned member() { return threadIdx.x % team; }

  __device__ static void meet() {
    if constexpr (team <= warp_lanes) {
      __syncwarp();
    } else {
      __syncthreads();
    }
  }

  // Takes this thread's values from `exchange`, where the block's transforms lie end to end.
  template <class Value>
  __device__ __forceinline__ static void pick_up(Value (&values)[held], const Value* exchange) {
    const Value* own = exchange + padded(threadIdx.x / team * length + member());
#pragma unroll
    for (int i = 0; i < held; ++i) values[i] = own[padded(i * team)];
  }

  // See register_fft() for the shift. No thread of the team may still be reading `exchange`.
  template <bool shifted, int done = 1, class Value>
  __device__ __forceinline__ static void run(Value (&values)[held], Value* exchange,
                                             float shift_bins) {
    constexpr int radix = length / done < held ? length / done : held;
    constexpr int groups = held / radix;
#pragma unroll
    for (int group = 0; group < groups; ++group) {
      const float bin_so_far = static_cast<float>((member() + group * team) % done) + shift_bins;
      register_fft<radix, shifted || done != 1, groups>(values + group, bin_so_far * (1.0F / done));
    }
    if constexpr (done * radix < length) {
      if constexpr (done > 1) meet();
      Value* own = exchange + padded(threadIdx.x / done * done * held + threadIdx.x % done);
#pragma unroll
      for (int i = 0; i < held; ++i) own[padded(i * done)] = values[i];
      meet();
      pick_up(values, exchange);
      run<shifted, done * radix>(values, exchange, shift_bins);
    }
  }
};

}  // namespace multibeam::kernels::gpu
