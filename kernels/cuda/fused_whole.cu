#include <algorithm>

#include "kernels/cuda/fused_steps.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int shortest_whole = 8;
constexpr int longest_whole = 16384;

// A small team would read a few bytes from each of many lines. Its warp reads whole lines for all
// its teams, and they sort them out in shared memory.
template <int length>
__device__ __forceinline__ void load_by_warp(float2 (&values)[BlockFft<length>::held],
                                             const float2* samples, unsigned count,
                                             float2* exchange) {
  using Fft = BlockFft<length>;
  const unsigned first =
      threadIdx.x / warp_lanes * warp_lanes * Fft::held + threadIdx.x % warp_lanes;
#pragma unroll
  for (int i = 0; i < Fft::held; ++i) {
    const unsigned sample = blockIdx.y * Fft::transforms * length + first + i * warp_lanes;
    values[i] = samples[min(sample, count - 1)];
  }
#pragma unroll
  for (int i = 0; i < Fft::held; ++i) {
    exchange[Fft::padded(first) + Fft::padded(i * warp_lanes)] = values[i];
  }
  __syncwarp();
  Fft::pick_up(values, exchange);
  __syncwarp();
}

// A team of threads owns one spectrum of one series. Teams past the last spectrum work on a copy
// of it and store nothing, so that every thread reaches the barriers.
template <int length>
__global__ void __launch_bounds__(BlockFft<length>::threads,
                                  resident_threads / BlockFft<length>::threads)
    whole_kernel(Batch batch, const float2* __restrict__ samples, SpectraOut out) {
  using Fft = BlockFft<length>;
  float2* exchange = dynamic_shared<float2>();
  const unsigned spectrum = blockIdx.y * Fft::transforms + threadIdx.x / Fft::team;
  const unsigned first = min(spectrum, batch.spectra - 1U) * length + Fft::member();

  float2 values[Fft::held];
  if constexpr (Fft::team < 8) {
    load_by_warp<length>(values, samples_of_series(batch, samples), batch.spectra * length,
                         exchange);
    chirp_values(values, batch, first, Fft::team);
  } else {
    load_chirped(values, batch, samples, first, Fft::team);
  }
  Fft::template run<false>(values, exchange, 0);
  float power[Fft::held];
  to_power(values, power);
  store_results<length, 1>(power, batch, spectrum, out);
}

}  // namespace

bool fits_whole(int fft_length, const DeviceLimits& limits) {
  if (fft_length < shortest_whole || fft_length > longest_whole) return false;
  bool fits = false;
  with_length<shortest_whole, longest_whole>(
      fft_length, [&](auto fft) { fits = fft.shared_bytes <= limits.shared_bytes; });
  return fits;
}

int fused_parts(int fft_length, int row_length) {
  return fft_length / std::min(row_length, 32 * warp_lanes);
}

void transform_whole(const Batch& batch, const float2* samples, const SpectraOut& out,
                     cudaStream_t stream) {
  with_length<shortest_whole, longest_whole>(batch.fft_length, [&](auto fft) {
    using Fft = decltype(fft);
    const dim3 blocks(batch.series(), blocks_for(batch.spectra, Fft::transforms));
    launch(whole_kernel<Fft::team * Fft::held>, {blocks, Fft::threads, Fft::shared_bytes}, stream,
           batch, samples, out);
  });
}

}  // namespace multibeam::kernels::gpu
