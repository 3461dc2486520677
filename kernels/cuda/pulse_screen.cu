#include <cuda_fp16.h>

#include <algorithm>
#include <bit>

#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/pulses.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int most_threads = 512;
constexpr unsigned sign_bits = 0x80008000;

// A sum can reach the window's width, and a half only 65504. With four pairs of bins to a thread,
// the registers run out sooner.
constexpr int widest_with(int pairs) { return pairs == 4 ? 16383 : 60000; }
constexpr int levels_of(unsigned width) { return 1 + static_cast<int>(std::bit_width(width / 32)); }

// One moment of 2·pairs neighbouring bins, read from shared memory in one access.
template <int pairs>
struct alignas(4 * pairs) Bins {
  __half2 values[pairs];

  __device__ __forceinline__ Bins operator+(const Bins& other) const {
    Bins sum;
#pragma unroll
    for (int i = 0; i < pairs; ++i) sum.values[i] = __hadd2(values[i], other.values[i]);
    return sum;
  }
};

// The windows of `groups` Bins at one time, as [time][group], and a flag for each bin.
struct Tile {
  int groups;
  int pairs;

  [[nodiscard]] MULTIBEAM_SHARED int bins() const { return groups * pairs * 2; }
  [[nodiscard]] std::size_t bytes(int width) const {
    return (std::size_t{sizeof(__half)} * width + sizeof(int)) * bins();
  }
};

template <int pairs>
__device__ void load_tile(const WindowedPower& windowed, WindowedPower::Place place, int groups,
                          Bins<pairs>* tile) {
  struct alignas(pairs > 1 ? 16 : 8) Floats {
    float2 values[pairs];
  };
  place.position += threadIdx.x % groups * 2 * pairs;
  Floats scales = *reinterpret_cast<const Floats*>(windowed.means + windowed.number_of(place));
#pragma unroll
  for (float2& scale : scales.values) {
    scale = {scale.x > 0 ? 1 / scale.x : 0, scale.y > 0 ? 1 / scale.y : 0};
  }
  const float* first = windowed.first_value(place);
#pragma unroll 4
  for (int time = threadIdx.x / groups; time < windowed.windows.width;
       time += blockDim.x / groups) {
    const Floats loaded = *reinterpret_cast<const Floats*>(first + time * windowed.fft_length);
    Bins<pairs> bins;
#pragma unroll
    for (int i = 0; i < pairs; ++i) {
      bins.values[i] = __floats2half2_rn(loaded.values[i].x * scales.values[i].x,
                                         loaded.values[i].y * scales.values[i].y);
    }
    tile[time * groups + threadIdx.x % groups] = bins;
  }
}

// The least that half precision can make of a sum whose exact score is `score`. The values are
// positive, so each rounding on the way to it costs at most 2^-11 of it; one more is for float32's.
__device__ __half2 least_sum(float limit, float score, int first_adds, int level) {
  const float mean = fminf(limit, 1 + score * (limit - 1));
  const float kept = 1 - static_cast<float>(first_adds + level + 1) / 2048;
  return __half2half2(__float2half_rd(mean * static_cast<float>(first_adds << level) * kept));
}

// A block owns one share of the folds of a tile, and a thread one fold of one group at a time.
// Neighbouring lanes take neighbouring groups, and then neighbouring spans, whose values lie close.
template <int pairs>
__global__ void __launch_bounds__(most_threads, 1)
    screen_kernel(Folding folding, int groups, int shares, WorkList work, HitSink sink) {
  constexpr int most_levels = levels_of(widest_with(pairs));
  const WindowedPower& windowed = folding.windowed;
  const PulseRule& rule = folding.rule;
  const int width = windowed.windows.width;
  const int tile_bins = Tile{groups, pairs}.bins();
  auto* tile = dynamic_shared<Bins<pairs>>();
  int* flags = reinterpret_cast<int*>(tile + width * groups);
  const WindowedPower::Place place{
      static_cast<int>(blockIdx.z), static_cast<int>(blockIdx.x % windowed.windows.count),
      static_cast<int>(blockIdx.x / windowed.windows.count * tile_bins)};
  for (int bin = threadIdx.x; bin < tile_bins; bin += blockDim.x) flags[bin] = 0;
  const float score = fmaxf(best_score(sink, Detector::pulse), rule.display_threshold);
  load_tile(windowed, place, groups, tile);
  __syncthreads();

  // A bin's sign stays set for as long as every sum is below its bar.
  unsigned below[pairs];
#pragma unroll
  for (unsigned& signs : below) signs = sign_bits;
  const int group = threadIdx.x % groups;
  const int end = min(FirstFold::count(width), static_cast<int>(blockIdx.y + 1) * folds_per_share);
  for (int number = blockIdx.y * folds_per_share + threadIdx.x / groups; number < end;
       number += blockDim.x / groups) {
    const FirstFold fold = FirstFold::numbered(width, number);
    const float* limits =
        folding.limits + fold_limit_index(rule, fold.adds, fold_bins(fold.span, fold.adds), 0);
    __half2 bars[most_levels];
#pragma unroll
    for (int level = 0; level < most_levels; ++level) {
      if (level == rule.levels) break;
      bars[level] = least_sum(limits[level], score, fold.adds, level);
    }
    walk_fold<most_levels>(tile + group, groups, fold, rule.levels,
                           [&](int level, const Bins<pairs>& sums) {
#pragma unroll
                             for (int i = 0; i < pairs; ++i) {
                               const __half2 margin = __hsub2(sums.values[i], bars[level]);
                               below[i] &= reinterpret_cast<const unsigned&>(margin);
                             }
                           });
  }
#pragma unroll
  for (int i = 0; i < 2 * pairs; ++i) {
    const bool passed = (below[i / 2] >> (i % 2 * 16 + 15) & 1) == 0;
    const int bin = group * 2 * pairs + i;
    if (passed && atomicExch(flags + bin, 1) == 0) {
      append(work, (windowed.number_of(place) + bin) * shares + blockIdx.y);
    }
  }
}

__global__ void list_all_kernel(std::size_t count, WorkList work) {
  if (thread_in_grid() == 0) *work.count = count;
  if (thread_in_grid() < count) work.items[thread_in_grid()] = thread_in_grid();
}

// As many bins as keep several blocks on a multiprocessor, or else as fit at all; perhaps none.
Tile choose_tile(int width, int fft_length, const DeviceLimits& limits) {
  constexpr int groups_without_conflicts = 8;
  constexpr int most_groups = 64;
  Tile tile{std::min(most_groups, fft_length / 8), 4};
  const auto too_large = [&] {
    const std::size_t blocks = tile.groups > groups_without_conflicts ? 5 : 2;
    return tile.bytes(width) > limits.shared_bytes / blocks;
  };
  while (tile.groups > 1 && too_large()) tile.groups /= 2;
  const auto fits = [&] {
    return tile.bytes(width) <= limits.shared_bytes && width <= widest_with(tile.pairs);
  };
  while (tile.pairs > 0 && !fits()) tile.pairs /= 2;
  return tile;
}

}  // namespace

int fold_shares(int width) { return blocks_for(FirstFold::count(width), folds_per_share); }

void screen_folds(const Batch& batch, const Folding& folding, const WorkList& work,
                  const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream) {
  const Windows& windows = folding.windowed.windows;
  const int shares = fold_shares(windows.width);
  const Tile tile = choose_tile(windows.width, batch.fft_length, limits);
  if (tile.pairs == 0) {
    const std::size_t count = folding.windowed.count(batch.series()) * shares;
    launch(list_all_kernel, {blocks_for(count, most_threads), most_threads}, stream, count, work);
    return;
  }
  const auto kernel = tile.pairs == 4   ? screen_kernel<4>
                      : tile.pairs == 2 ? screen_kernel<2>
                                        : screen_kernel<1>;
  const std::size_t bytes = tile.bytes(windows.width);
  const bool alone_on_multiprocessor = 2 * bytes > limits.shared_bytes;
  const int threads = alone_on_multiprocessor ? most_threads : most_threads / 2;
  const dim3 blocks(batch.fft_length / tile.bins() * windows.count, shares, batch.series());
  launch(kernel, {blocks, threads, bytes}, stream, folding, tile.groups, shares, work, sink);
}

}  // namespace multibeam::kernels::gpu
