#include <cub/block/block_reduce.cuh>

#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/suspects.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int level_threads = 1024;

__global__ void round_kernel(const float2* samples, std::size_t count, float gain, __half2* rough) {
  const std::size_t index = thread_in_grid();
  if (index >= count) return;
  rough[index] = __floats2half2_rn(samples[index].x * gain, samples[index].y * gain);
}

// A block owns one spectrum. By Parseval, a bin's mean power is the sum of the samples' powers.
__global__ void __launch_bounds__(level_threads)
    levels_kernel(const float2* samples, int fft_length, float sample_power, float* levels) {
  constexpr float lowest = 1.0F / 64;
  constexpr float highest = 8;
  using Reduce = cub::BlockReduce<float, level_threads>;
  __shared__ Reduce::TempStorage storage;
  samples += std::size_t{blockIdx.x} * fft_length;
  float own = 0;
#pragma unroll 8
  for (int i = threadIdx.x; i < fft_length; i += level_threads) own += power_of(samples[i]);
  const float share = Reduce{storage}.Sum(own) / (sample_power * fft_length);
  if (threadIdx.x > 0) return;
  const bool fits = share == 0 || (share >= lowest && share <= highest);
  levels[blockIdx.x] = fits ? share * rough_sample_power * fft_length : NAN;
}

}  // namespace

void round_samples(const float2* samples, std::size_t count, float sample_power, HalfPair* rough,
                   cudaStream_t stream) {
  launch(round_kernel, {blocks_for(count, threads), threads}, stream, samples, count,
         std::sqrt(rough_sample_power / sample_power), reinterpret_cast<__half2*>(rough));
}

void measure_levels(const float2* samples, int spectra, int fft_length, float sample_power,
                    float* levels, cudaStream_t stream) {
  launch(levels_kernel, {static_cast<unsigned>(spectra), level_threads}, stream, samples,
         fft_length, sample_power, levels);
}

}  // namespace multibeam::kernels::gpu
