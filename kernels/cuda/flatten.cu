#include <algorithm>
#include <cub/block/block_scan.cuh>

#include "kernels/cuda/flatten.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 512;
constexpr int bins_per_thread = 4;

// Counts from the lowest frequency, where the FFT counts from 0 Hz. It is its own inverse.
__device__ int by_frequency(int bin, int chunk) { return (bin + chunk / 2) & (chunk - 1); }

// A block owns one chunk. The sums are doubles, so that the difference of two still holds the
// noise after a line 10^9 times stronger.
__global__ void running_sums_kernel(const float2* bins, int chunk, double* sums) {
  using Scan = cub::BlockScan<double, threads, cub::BLOCK_SCAN_WARP_SCANS>;
  __shared__ Scan::TempStorage storage;
  bins += std::size_t{blockIdx.x} * chunk;
  sums += std::size_t{blockIdx.x} * chunk;
  double before = 0;
  for (int start = 0; start < chunk; start += threads * bins_per_thread) {
    const int first = start + threadIdx.x * bins_per_thread;
    double power[bins_per_thread];
    for (int i = 0; i < bins_per_thread; ++i) {
      const float2 bin = first + i < chunk ? bins[by_frequency(first + i, chunk)] : float2{};
      power[i] = double{bin.x} * bin.x + double{bin.y} * bin.y;
    }
    double total = 0;
    Scan{storage}.InclusiveSum(power, power, total);
    for (int i = 0; i < bins_per_thread; ++i) {
      if (first + i < chunk) sums[first + i] = before + power[i];
    }
    before += total;
    __syncthreads();
  }
}

// Also applies the inverse FFT's 1 / chunk.
__global__ void divide_kernel(float2* bins, std::size_t count, int chunk, int boxcar,
                              const double* sums) {
  const std::size_t index = thread_in_grid();
  if (index >= count) return;
  const int bin = index & (chunk - 1);
  sums += index - bin;
  const int first = min(max(by_frequency(bin, chunk) - boxcar / 2 + 1, 0), chunk - boxcar);
  const double mean = (sums[first + boxcar - 1] - (first > 0 ? sums[first - 1] : 0)) / boxcar;
  const double gain = mean > 0 ? rsqrt(mean / 2) / chunk : 0;
  bins[index] = {static_cast<float>(bins[index].x * gain),
                 static_cast<float>(bins[index].y * gain)};
}

}  // namespace

Flattener::Flattener(std::size_t samples, int chunk, int boxcar)
    : samples_{samples}, chunk_{chunk}, boxcar_{boxcar}, fft_(chunk, samples / chunk) {}

std::size_t Flattener::work_bytes() const {
  return std::max(fft_.work_bytes(), samples_ * sizeof(double));
}

void Flattener::run(float2* samples, void* work, cudaStream_t stream) const {
  auto* sums = static_cast<double*>(work);
  fft_.run(samples, CUFFT_FORWARD, work, stream);
  launch(running_sums_kernel, {blocks_for(samples_, chunk_), threads}, stream, samples, chunk_,
         sums);
  launch(divide_kernel, {blocks_for(samples_, threads), threads}, stream, samples, samples_, chunk_,
         boxcar_, sums);
  fft_.run(samples, CUFFT_INVERSE, work, stream);
}

}  // namespace multibeam::kernels::gpu
