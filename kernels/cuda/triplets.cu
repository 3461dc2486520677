#include <algorithm>

#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/triplets.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;

// A window of mean 1 cannot hold more. The margin is for the rounding of that mean.
int most_hot_points(const Windows& windows, const TripletRule& rule) {
  return static_cast<int>(
      std::min<double>(windows.width, 1.01 * windows.width / rule.threshold + 1));
}

unsigned block_count(int most_hot, const DeviceLimits& limits) {
  constexpr int points_in_all = 1 << 20;
  return std::clamp(points_in_all / most_hot, 1, 4 * limits.multiprocessors);
}

struct Window {
  const float* values;
  int stride;
  float mean;
  float threshold;
  const int* hot;  // ascending
  int hot_count;

  __device__ float at(int time) const { return values[time * stride] / mean; }

  // Calls found(triplet, power) for each report that hot points number `a` and `b` give.
  template <class Found>
  __device__ void try_pair(int a, int b, const Found& found) const {
    const int first = hot[a];
    const int last = hot[b];
    const int half = (first + last) / 2;
    // A run is all hot if its far end is as many places along the list as it is in time.
    const int before = half - first - 1;
    const int after = last - half - 1;
    if (before < 0 || (a + before < hot_count && hot[a + before] == half - 1)) return;
    if (after <= 0 || (b - after >= 0 && hot[b - after] == half + 1)) return;
    float power = 0;
    for (int middle = half; middle <= half + (first + last) % 2; ++middle) {
      if (!(at(middle) >= threshold)) continue;
      power = fmaxf(fmaxf(power, at(middle)), fmaxf(at(first), at(last)));
      found(Hit::Triplet{first, last, middle}, power);
    }
  }
};

// Lists the hot points in `sorted`, by way of `unsorted`. Returns how many there are.
__device__ int list_hot_points(const Window& window, int width, int* unsorted, int* sorted) {
  constexpr int loads_in_flight = 8;
  __shared__ int count;
  __syncthreads();
  if (threadIdx.x == 0) count = 0;
  __syncthreads();
  for (int start = threadIdx.x; start < width; start += threads * loads_in_flight) {
    float loaded[loads_in_flight];
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      loaded[i] =
          start + i * threads < width ? window.values[(start + i * threads) * window.stride] : 0;
    }
#pragma unroll
    for (int i = 0; i < loads_in_flight; ++i) {
      const bool hot = loaded[i] > 0 && loaded[i] / window.mean >= window.threshold;
      if (hot) unsorted[atomicAdd(&count, 1)] = start + i * threads;
    }
  }
  __syncthreads();
  for (int own = threadIdx.x; own < count; own += threads) {
    int earlier = 0;
    for (int other = 0; other < count; ++other) earlier += unsorted[other] < unsorted[own];
    sorted[earlier] = unsorted[own];
  }
  __syncthreads();
  return count;
}

// Stops a little past `most`, but leaves out none before the last that it reports.
template <class Report>
__device__ void report_first_ones(const Window& window, int most, const Report& report) {
  int reported = 0;
  for (int a = 0; a + 2 < window.hot_count && reported < most; ++a) {
    for (int start = a + 2; start < window.hot_count; start += threads) {
      bool any = false;
      if (start + threadIdx.x < window.hot_count) {
        window.try_pair(a, start + threadIdx.x, [&](Hit::Triplet triplet, float power) {
          report(triplet, power);
          any = true;
        });
      }
      reported += __syncthreads_count(any);
    }
  }
}

template <class Report>
__device__ void report_strongest(const Window& window, const Report& report) {
  __shared__ int highest_bits;
  __shared__ unsigned long long earliest;
  if (threadIdx.x == 0) {
    highest_bits = 0;
    earliest = ~0ULL;
  }
  __syncthreads();
  Hit::Triplet best{};
  float best_power = 0;
  for (int a = 0; a + 2 < window.hot_count; ++a) {
    for (int b = a + 2 + threadIdx.x; b < window.hot_count; b += threads) {
      window.try_pair(a, b, [&](Hit::Triplet triplet, float power) {
        if (power <= best_power) return;
        best = triplet;
        best_power = power;
      });
    }
  }
  if (best_power > 0) atomicMax(&highest_bits, __float_as_int(best_power));
  __syncthreads();
  const bool is_highest = best_power > 0 && __float_as_int(best_power) == highest_bits;
  const auto order = static_cast<unsigned long long>(best.first) << 32 | best.last;
  if (is_highest) atomicMin(&earliest, order);
  __syncthreads();
  if (is_highest && order == earliest) report(best, best_power);
}

// A block owns one listed window at a time, and a thread one pair of its hot points.
__global__ void __launch_bounds__(threads)
    triplets_kernel(Batch batch, WindowedPower windowed, TripletRule rule, WorkList hot_windows,
                    int* hot_points, int most_hot, HitSink sink) {
  int* sorted = hot_points + std::size_t{blockIdx.x} * 2 * most_hot;
  for (unsigned item = blockIdx.x; item < *hot_windows.count; item += gridDim.x) {
    const std::uint32_t number = hot_windows.items[item];
    const WindowedPower::Place place = windowed.place_of(number);
    const int bin = windowed.power.bin_at(place.position);
    if (bin < batch.first_bin) continue;
    Window window{windowed.first_value(place), batch.fft_length, windowed.means[number],
                  rule.threshold, sorted};
    window.hot_count = list_hot_points(window, windowed.windows.width, sorted + most_hot, sorted);
    const auto report = [&](Hit::Triplet triplet, float power) {
      Hit hit = make_hit(Detector::triplet, batch, place.series, bin, place.window, power, true);
      hit.mean_power = window.mean;
      hit.triplet = triplet;
      emit(sink, hit);
    };
    if (rule.strongest_only) {
      report_strongest(window, report);
    } else {
      report_first_ones(window, rule.most_per_window, report);
    }
  }
}

}  // namespace

std::size_t triplet_point_count(const Windows& windows, const TripletRule& rule,
                                const DeviceLimits& limits) {
  const int most_hot = most_hot_points(windows, rule);
  return std::size_t{block_count(most_hot, limits)} * 2 * most_hot;
}

void find_triplets(const Batch& batch, const WindowedPower& windowed, const TripletRule& rule,
                   const WorkList& hot_windows, int* hot_points, const HitSink& sink,
                   const DeviceLimits& limits, cudaStream_t stream) {
  const int most_hot = most_hot_points(windowed.windows, rule);
  launch(triplets_kernel, {block_count(most_hot, limits), threads}, stream, batch, windowed, rule,
         hot_windows, hot_points, most_hot, sink);
}

}  // namespace multibeam::kernels::gpu
