#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/flatten.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
constexpr int bins_per_thread = 4;

// Counts from the lowest frequency, where the FFT counts from 0 Hz. It is its own inverse.
__device__ int by_frequency(int bin, int chunk) { return (bin + chunk / 2) & (chunk - 1); }

// A chunk is cut into stretches of one boxcar, so that any window is the end of one stretch and the
// start of the next. Nothing is subtracted, so floats still hold the noise beside a line 10^9 times
// stronger. A block owns one stretch, and sums its power from the start or from the end.
__global__ void running_sums_kernel(const float2* bins, int chunk, int boxcar, float* from_start,
                                    float* from_end) {
  using Scan = cub::BlockScan<float, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  const unsigned stretches = (chunk + boxcar - 1) / boxcar;
  const std::size_t chunk_start = std::size_t{blockIdx.x / 2 / stretches} * chunk;
  const int lowest = blockIdx.x / 2 % stretches * boxcar;
  const int size = min(boxcar, chunk - lowest);
  const bool backward = blockIdx.x % 2 == 1;
  const auto bin_of = [&](int step) { return lowest + (backward ? size - 1 - step : step); };
  bins += chunk_start;
  float* sums = (backward ? from_end : from_start) + chunk_start;
  float before = 0;
  for (int start = 0; start < size; start += threads * bins_per_thread) {
    const int first = start + threadIdx.x * bins_per_thread;
    float power[bins_per_thread];
    for (int i = 0; i < bins_per_thread; ++i) {
      power[i] = first + i < size ? power_of(bins[by_frequency(bin_of(first + i), chunk)]) : 0;
    }
    float total = 0;
    Scan{storage}.InclusiveSum(power, power, total);
    for (int i = 0; i < bins_per_thread; ++i) {
      if (first + i < size) sums[bin_of(first + i)] = before + power[i];
    }
    before += total;
    __syncthreads();
  }
}

// Also applies the inverse FFT's 1 / chunk.
__global__ void divide_kernel(float2* bins, std::size_t count, int chunk, int boxcar,
                              const float* from_start, const float* from_end) {
  const std::size_t index = thread_in_grid();
  if (index >= count) return;
  const int bin = index & (chunk - 1);
  const int first = min(max(by_frequency(bin, chunk) - boxcar / 2 + 1, 0), chunk - boxcar);
  const std::size_t at = index - bin + first;
  const float sum = from_end[at] + (first % boxcar > 0 ? from_start[at + boxcar - 1] : 0);
  const float gain = sum > 0 ? rsqrtf(sum) * (sqrtf(2.0F * boxcar) / chunk) : 0;
  bins[index] = {bins[index].x * gain, bins[index].y * gain};
}

}  // namespace

Flattener::Flattener(std::size_t samples, int chunk, int boxcar)
    : samples_{samples}, chunk_{chunk}, boxcar_{boxcar}, fft_(chunk, samples / chunk) {}

std::size_t Flattener::work_bytes() const {
  return std::max(fft_.work_bytes(), 2 * samples_ * sizeof(float));
}

void Flattener::finish(float2* flat, void* work, cudaStream_t stream) const {
  auto* sums = static_cast<float*>(work);
  const auto stretches = static_cast<unsigned>(samples_ / chunk_ * blocks_for(chunk_, boxcar_));
  launch(running_sums_kernel, {2 * stretches, threads}, stream, flat, chunk_, boxcar_, sums,
         sums + samples_);
  launch(divide_kernel, {blocks_for(samples_, threads), threads}, stream, flat, samples_, chunk_,
         boxcar_, sums, sums + samples_);
  fft_.run(flat, CUFFT_INVERSE, work, stream);
}

}  // namespace multibeam::kernels::gpu
