#include <algorithm>
#include <bit>

#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/windows.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;

struct Tally {
  float sum, first, second, third;

  __device__ void rank(float value) {
    third = fmaxf(third, fminf(second, value));
    second = fmaxf(second, fminf(first, value));
    first = fmaxf(first, value);
  }
};

// A block owns one window of `bins` neighbouring bins, and a thread one slice of time in one bin.
// Keeping the three highest values saves a second reading once the mean is known.
__global__ void __launch_bounds__(threads)
    measure_kernel(WindowedPower windowed, int bins, float hot_threshold, WorkList hot_windows) {
  constexpr int loads_in_flight = 8;
  Tally* tallies = dynamic_shared<Tally>();
  const int slices = threads / bins;
  const int slice = threadIdx.x / bins;
  const int width = windowed.windows.width;
  // Overlapping windows run together, and so find each other's values in the cache.
  const WindowedPower::Place place{
      static_cast<int>(blockIdx.y), static_cast<int>(blockIdx.x % windowed.windows.count),
      static_cast<int>(blockIdx.x / windowed.windows.count * bins + threadIdx.x % bins)};
  const float* values = windowed.first_value(place);

  Tally own{};
  for (int start = slice; start < width; start += slices * loads_in_flight) {
    float loaded[loads_in_flight];
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      const int time = start + i * slices;
      loaded[i] = time < width ? values[time * windowed.fft_length] : 0;
    }
    float sum = 0;
#pragma unroll
    for (const float value : loaded) {
      sum += value;
      own.rank(value);
    }
    own.sum += sum;
  }
  tallies[threadIdx.x] = own;
  __syncthreads();
  if (slice > 0) return;
  for (int other = 1; other < slices; ++other) {
    const Tally theirs = tallies[other * bins + threadIdx.x];
    own.sum += theirs.sum;
    own.rank(theirs.first);
    own.rank(theirs.second);
    own.rank(theirs.third);
  }
  const float mean = own.sum / width;
  const std::size_t number = windowed.number_of(place);
  windowed.means[number] = mean;
  if (own.third / mean >= hot_threshold) append(hot_windows, number);
}

}  // namespace

void measure_windows(const Batch& batch, const WindowedPower& windowed, float hot_threshold,
                     const WorkList& hot_windows, cudaStream_t stream) {
  const unsigned slices = std::clamp(std::bit_floor(windowed.windows.width / 64U), 1U, 32U);
  const int bins = std::min<int>(threads / slices, batch.fft_length);
  const dim3 blocks(batch.fft_length / bins * windowed.windows.count, batch.series());
  launch(measure_kernel, {blocks, threads, threads * sizeof(Tally)}, stream, windowed, bins,
         hot_threshold, hot_windows);
}

}  // namespace multibeam::kernels::gpu
