#include <algorithm>
#include <bit>

#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/pulses.h"

namespace multibeam::kernels::gpu {
namespace {

constexpr int most_threads = 512;
constexpr int bins_per_word = 4;

// A value over its window's mean becomes a whole number of steps, five of which must fit a byte. A
// window that reaches the top step is listed.
constexpr float steps_per_mean = 3;
constexpr unsigned top_step = 255 / most_first_adds;
constexpr unsigned each_byte = 0x01010101;
constexpr unsigned each_half = 0x00010001;

// A sum must stay within 16 bits. With four words to a thread, the registers run out sooner.
constexpr int widest_with(int words) { return words == 4 ? 16383 : 65535; }
constexpr int levels_of(unsigned width) { return 1 + static_cast<int>(std::bit_width(width / 32)); }

// Small whole numbers side by side, which one addition serves.
template <int count, int bits>
struct alignas(4 * count < 16 ? 4 * count : 16) Packed {
  unsigned words[count];

  __device__ __forceinline__ Packed operator+(const Packed& other) const {
    Packed sum;
#pragma unroll
    for (int i = 0; i < count; ++i) sum.words[i] = words[i] + other.words[i];
    return sum;
  }
};

// One moment of neighbouring bins, read from shared memory in one access.
template <int words>
using Bytes = Packed<words, 8>;

// A first fold of 128 or more lists its bin, so the sum of two others still fits a byte.
template <int words>
__device__ __forceinline__ Packed<2 * words, 16> joined(const Bytes<words>& one,
                                                        const Bytes<words>& other) {
  Packed<2 * words, 16> sum;
#pragma unroll
  for (int i = 0; i < words; ++i) {
    const unsigned bytes = one.words[i] + other.words[i];
    sum.words[2 * i] = __byte_perm(bytes, 0, 0x4140);
    sum.words[2 * i + 1] = __byte_perm(bytes, 0, 0x4342);
  }
  return sum;
}

// The windows of `groups` Bytes at one time, as [time][group], and a flag for each bin.
struct Tile {
  int groups;
  int words;

  [[nodiscard]] MULTIBEAM_SHARED int bins() const { return groups * words * bins_per_word; }
  [[nodiscard]] std::size_t bytes(int width) const { return (width + sizeof(int)) * bins(); }
};

// From 1/256 to 1. Adding it before rounding down leaves errors that are independent of each other
// and of the signal, and that do not lower a sum on average.
__device__ float dither(unsigned time, unsigned position) {
  unsigned bits = time * 0x9E3779B1 + position * 0x632BE5AB;
  bits = (bits ^ bits >> 15) * 0x85EBCA77;
  bits = (bits ^ bits >> 13) * 0xC2B2AE3D;
  return static_cast<float>((bits >> 24) + 1) / 256;
}

// A thread owns one word of the rows that it loads. Returns the top bit of each of its bytes that
// reached the top step.
__device__ unsigned load_tile(const WindowedPower& windowed, WindowedPower::Place place,
                              int row_words, unsigned* tile) {
  constexpr float base = 1 << 15;  // from here on, a float's second byte holds its units
  const int word = threadIdx.x % row_words;
  place.position += word * bins_per_word;
  const float4 means = *reinterpret_cast<const float4*>(windowed.means + windowed.number_of(place));
  const auto scale_of = [](float mean) { return mean > 0 ? steps_per_mean / mean : 0; };
  const float4 scales{scale_of(means.x), scale_of(means.y), scale_of(means.z), scale_of(means.w)};
  const float* first = windowed.first_value(place);
  unsigned topped = 0;
#pragma unroll 8
  for (int time = threadIdx.x / row_words; time < windowed.windows.width;
       time += blockDim.x / row_words) {
    const float4 values =
        __ldg(reinterpret_cast<const float4*>(first + time * windowed.fft_length));
    const float start = base + dither(time, place.position);
    const auto steps = [&](float value, float scale) {
      return __float_as_uint(fminf(__fmaf_rd(value, scale, start), base + top_step));
    };
    const unsigned bytes = __byte_perm(
        __byte_perm(steps(values.x, scales.x), steps(values.y, scales.y), 0x51),
        __byte_perm(steps(values.z, scales.z), steps(values.w, scales.w), 0x51), 0x5410);
    tile[time * row_words + word] = bytes;
    topped |= bytes + (128 - top_step) * each_byte;
  }
  return topped;
}

// What sets the top bit of a byte (at level 0) or of a half word, if added to a sum that may score
// `score`. The n roundings lose less than n steps. By Hoeffding's inequality, the chance that they
// lose 2.65 √n is under exp(-2 · 2.65²), or one in a million.
__device__ unsigned distance_to_top(float limit, float score, int first_adds, int level) {
  const auto adds = static_cast<float>(first_adds << level);
  const float mean = fminf(limit, 1 + score * (limit - 1));
  const float least =
      0.9999F * steps_per_mean * mean * adds - fminf(adds, 2.65F * adds * rsqrtf(adds));
  const unsigned top = level == 0 ? 1 << 7 : 1 << 15;
  return (top - min(__float2uint_ru(least), top)) * (level == 0 ? each_byte : each_half);
}

// A block owns one share of the folds of a tile, and a thread one fold of one group at a time.
// Neighbouring lanes take neighbouring groups, and then neighbouring spans, whose values lie close.
// A bin that overflows has been listed at a lower level, and only raises its neighbour by one.
template <int words>
__global__ void __launch_bounds__(most_threads, 1)
    screen_kernel(Folding folding, int groups, int shares, WorkList work, HitSink sink) {
  constexpr int most_levels = levels_of(widest_with(words));
  const WindowedPower& windowed = folding.windowed;
  const PulseRule& rule = folding.rule;
  const int width = windowed.windows.width;
  const int tile_bins = Tile{groups, words}.bins();
  auto* tile = dynamic_shared<Bytes<words>>();
  int* flags = reinterpret_cast<int*>(tile + width * groups);
  const WindowedPower::Place place{
      static_cast<int>(blockIdx.z), static_cast<int>(blockIdx.x % windowed.windows.count),
      static_cast<int>(blockIdx.x / windowed.windows.count * tile_bins)};
  const auto list_top_bits = [&](int word, unsigned bytes) {
    for (bytes &= 128 * each_byte; bytes != 0; bytes &= bytes - 1) {
      const int bin = word * bins_per_word + __ffs(bytes) / 8 - 1;
      if (atomicExch(flags + bin, 1) == 0) {
        append(work, (windowed.number_of(place) + bin) * shares + blockIdx.y);
      }
    }
  };
  for (int bin = threadIdx.x; bin < tile_bins; bin += blockDim.x) flags[bin] = 0;
  const float score =
      fmaxf(__ldcg(best_score_in(sink, 0, Detector::pulse)), rule.display_threshold);
  const unsigned topped = load_tile(windowed, place, groups * words, dynamic_shared<unsigned>());
  __syncthreads();
  list_top_bits(threadIdx.x % (groups * words), topped);

  unsigned first_passed[words] = {};
  unsigned halved_passed[2 * words] = {};
  const int group = threadIdx.x % groups;
  const int end = min(FirstFold::count(width), static_cast<int>(blockIdx.y + 1) * folds_per_share);
  for (int number = blockIdx.y * folds_per_share + threadIdx.x / groups; number < end;
       number += blockDim.x / groups) {
    const FirstFold fold = FirstFold::numbered(width, number);
    const float* limits =
        folding.limits + fold_limit_index(rule, fold.adds, fold_bins(fold.span, fold.adds), 0);
    unsigned distances[most_levels];
#pragma unroll
    for (int level = 0; level < most_levels; ++level) {
      if (level == rule.levels) break;
      distances[level] = distance_to_top(limits[level], score, fold.adds, level);
    }
    const auto visit = [&]<int count, int bits>(int level, const Packed<count, bits>& sums) {
#pragma unroll
      for (int i = 0; i < count; ++i) {
        if constexpr (bits == 8) {
          first_passed[i] |= sums.words[i] | (sums.words[i] + distances[0]);
        } else {
          halved_passed[i] |= sums.words[i] + distances[level];
        }
      }
    };
    walk_fold<most_levels>(tile + group, groups, fold, rule.levels, visit);
  }
#pragma unroll
  for (int i = 0; i < words; ++i) {
    list_top_bits(
        group * words + i,
        first_passed[i] | __byte_perm(halved_passed[2 * i], halved_passed[2 * i + 1], 0x7531));
  }
}

__global__ void list_all_kernel(std::size_t count, WorkList work) {
  if (thread_in_grid() == 0) *work.count = count;
  if (thread_in_grid() < count) work.items[thread_in_grid()] = thread_in_grid();
}

// As many bins as keep several blocks on a multiprocessor, or else as fit at all; perhaps none.
Tile choose_tile(int width, int fft_length, const DeviceLimits& limits) {
  constexpr int groups_without_conflicts = 8;
  constexpr int most_groups = 32;
  const int words = std::min(4, fft_length / bins_per_word);
  Tile tile{std::min(most_groups, fft_length / bins_per_word / words), words};
  const auto too_large = [&] {
    const std::size_t blocks = tile.groups > groups_without_conflicts ? 5 : 2;
    return tile.bytes(width) > limits.shared_bytes / blocks;
  };
  while (tile.groups > 1 && too_large()) tile.groups /= 2;
  const auto fits = [&] {
    return tile.bytes(width) <= limits.shared_bytes && width <= widest_with(tile.words);
  };
  while (tile.words > 0 && !fits()) tile.words /= 2;
  return tile;
}

}  // namespace

int fold_shares(int width) { return blocks_for(FirstFold::count(width), folds_per_share); }

void screen_folds(const Batch& batch, const Folding& folding, const WorkList& work,
                  const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream) {
  const Windows& windows = folding.windowed.windows;
  const int shares = fold_shares(windows.width);
  const Tile tile = choose_tile(windows.width, batch.fft_length, limits);
  if (tile.words == 0) {
    const std::size_t count = folding.windowed.count(batch.series()) * shares;
    launch(list_all_kernel, {blocks_for(count, most_threads), most_threads}, stream, count, work);
    return;
  }
  const auto kernel = tile.words == 4   ? screen_kernel<4>
                      : tile.words == 2 ? screen_kernel<2>
                                        : screen_kernel<1>;
  const std::size_t bytes = tile.bytes(windows.width);
  const bool alone_on_multiprocessor = 2 * bytes > limits.shared_bytes;
  const int threads = alone_on_multiprocessor ? most_threads : most_threads / 2;
  const dim3 blocks(batch.fft_length / tile.bins() * windows.count, shares, batch.series());
  launch(kernel, {blocks, threads, bytes}, stream, folding, tile.groups, shares, work, sink);
}

}  // namespace multibeam::kernels::gpu
