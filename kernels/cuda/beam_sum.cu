#include <numbers>

#include "kernels/cuda/beam_sum.h"
#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int tile_beams = 32;
constexpr int slab_antennas = 32;
constexpr int side = 4;  // a thread's beams, and its samples
constexpr int columns = beam_tile_samples / side;
constexpr int threads = columns * tile_beams / side;

struct Tables {
  const float2* antennas;
  const float2* gains;
  const float* offsets_hz;
  const Steer* steers;
  Complex* const* outputs;
  std::int64_t antenna_stride;
  int antenna_count, beams, samples;
};

__device__ float2 weight_of(const Tables& sum, int beam, int antenna) {
  // With no branch, a thread's loads overlap. What lies past the ends meets zeros, or is dropped.
  beam = min(beam, sum.beams - 1);
  antenna = min(antenna, sum.antenna_count - 1);
  const Steer steer =
      sum.steers[(std::size_t{blockIdx.x} * sum.beams + beam) * sum.antenna_count + antenna];
  const float turns = steer.turns_at(sum.offsets_hz[blockIdx.y]);
  float2 turn;
  __sincosf(-2 * std::numbers::pi_v<float> * (turns - rintf(turns)), &turn.y, &turn.x);
  return times(sum.gains[antenna], turn);
}

// A block owns one tile of one subband in 32 beams, and takes the antennas a slab at a time. A
// library's matrix product would need every tile's weights in memory, as large as the samples.
__global__ void __launch_bounds__(threads) beam_kernel(Tables sum) {
  __shared__ __align__(16) float2 samples[slab_antennas][beam_tile_samples];
  __shared__ __align__(16) float2 weights[slab_antennas][tile_beams + 2];
  const int first_sample = blockIdx.x * beam_tile_samples;
  const int first_beam = blockIdx.z * tile_beams;
  const int own_beam = threadIdx.x / columns * side;
  // Two pairs, half a tile apart, so that neighbouring threads read neighbouring banks.
  const auto own_sample = [](int at) {
    return static_cast<int>(threadIdx.x) % columns * 2 + at / 2 * 2 * columns + at % 2;
  };
  float2 sums[side][side]{};
  for (int first = 0; first < sum.antenna_count; first += slab_antennas) {
    __syncthreads();
#pragma unroll
    for (int step = 0; step < slab_antennas * beam_tile_samples / threads; ++step) {
      const int at = step * threads + threadIdx.x;
      const int antenna = at / beam_tile_samples;
      const int sample = at % beam_tile_samples;
      const std::int64_t row = std::int64_t{blockIdx.y} * sum.antenna_count + first + antenna;
      samples[antenna][sample] =
          first + antenna < sum.antenna_count
              ? sum.antennas[row * sum.antenna_stride + first_sample + sample]
              : float2{};
    }
#pragma unroll
    for (int step = 0; step < slab_antennas * tile_beams / threads; ++step) {
      const int at = step * threads + threadIdx.x;
      weights[at % slab_antennas][at / slab_antennas] =
          weight_of(sum, first_beam + at / slab_antennas, first + at % slab_antennas);
    }
    __syncthreads();
#pragma unroll 8
    for (int antenna = 0; antenna < slab_antennas; ++antenna) {
#pragma unroll
      for (int cell = 0; cell < side * side; ++cell) {
        const float2 weight = weights[antenna][own_beam + cell / side];
        const float2 sample = samples[antenna][own_sample(cell % side)];
        float2& total = sums[cell / side][cell % side];
        total = {fmaf(weight.x, sample.x, fmaf(-weight.y, sample.y, total.x)),
                 fmaf(weight.x, sample.y, fmaf(weight.y, sample.x, total.y))};
      }
    }
  }
#pragma unroll
  for (int cell = 0; cell < side * side; ++cell) {
    const int beam = first_beam + own_beam + cell / side;
    const int sample = first_sample + own_sample(cell % side);
    if (beam >= sum.beams || sample >= sum.samples) continue;
    auto* out = reinterpret_cast<float2*>(sum.outputs[beam * gridDim.y + blockIdx.y]);
    if (out != nullptr) out[sample] = sums[cell / side][cell % side];
  }
}

}  // namespace

void Beamformer::run(const BeamSum& sum, Queue& queue) {
  const Tables tables{reinterpret_cast<const float2*>(sum.antennas),
                      queue.send(sum.gains, gains_),
                      queue.send(sum.offsets_hz, offsets_hz_),
                      queue.send(sum.steers, steers_),
                      queue.send(sum.outputs, outputs_),
                      sum.antenna_stride,
                      static_cast<int>(sum.gains.size()),
                      sum.beams(),
                      static_cast<int>(sum.samples)};
  const dim3 blocks(sum.tiles(), sum.offsets_hz.size(), blocks_for(sum.beams(), tile_beams));
  launch(beam_kernel, {blocks, threads}, queue, tables);
}

}  // namespace multibeam::kernels::gpu
