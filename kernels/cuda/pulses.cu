#include <algorithm>

#include "kernels/cuda/fold.cuh"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/pulses.h"
#include "kernels/cuda/warp.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int most_levels = 22;  // of a window of 2^25 values

struct Choice {
  float merit;  // 0: none yet
  int order;    // fold number · most_levels + halvings
  float high;

  __device__ void consider(const Choice& other) {
    if (other.merit > merit) *this = other;
  }
};

// The block's choice of the highest merit, and the earliest of those.
__device__ Choice agree_on(const Choice& own) {
  __shared__ unsigned long long best_key;
  __shared__ Choice best;
  const unsigned long long key = static_cast<unsigned long long>(__float_as_uint(own.merit)) << 32 |
                                 ~static_cast<unsigned>(own.order);
  __syncthreads();
  if (threadIdx.x == 0) {
    best_key = 0;
    best = {};
  }
  __syncthreads();
  if (own.merit > 0) atomicMax(&best_key, key);
  __syncthreads();
  if (own.merit > 0 && key == best_key) best = own;
  __syncthreads();
  return best;
}

__device__ float fold_bin(const float* window, const Hit::Pulse& fold, int bin) {
  const int first_bins = fold_bins(fold.span, fold.first_adds);
  float sum = 0;
  for (int leaf = 0; leaf < 1 << fold.halvings; ++leaf) {
    int at = bin;
    for (int level = 0; level < fold.halvings; ++level) {
      if ((leaf >> level & 1) != 0) at += partner_distance(first_bins, level);
    }
    for (int part = 0; part < fold.first_adds; ++part) {
      sum += window[at + fold_offset(fold.span, fold.first_adds, part)];
    }
  }
  return sum;
}

// By one warp. Each bin is summed twice, which spares room for a profile of any size.
__device__ void emit_with_profile(Hit hit, const float* window, const PulseRule& rule,
                                  const HitSink& sink) {
  const int all_bins = fold_bins(hit.pulse.span, hit.pulse.first_adds) >> hit.pulse.halvings;
  const int bins = all_bins < rule.profile_limit ? all_bins : 0;
  float lowest = INFINITY;
  float highest = 0;
  for (int bin = threadIdx.x; bin < bins; bin += warp_lanes) {
    const float sum = fold_bin(window, hit.pulse, bin);
    lowest = fminf(lowest, sum);
    highest = fmaxf(highest, sum);
  }
  lowest = min_of_lanes(lowest);
  highest = max_of_lanes(highest);
  std::uintptr_t address = 0;
  if (threadIdx.x == 0) {
    address = reinterpret_cast<std::uintptr_t>(reserve_profile(sink, hit, bins));
    emit(sink, hit);
  }
  auto* profile = reinterpret_cast<std::uint8_t*>(__shfl_sync(all_lanes, address, 0));
  for (int bin = threadIdx.x; profile != nullptr && bin < bins; bin += warp_lanes) {
    const float share = (fold_bin(window, hit.pulse, bin) - lowest) / (highest - lowest);
    profile[bin] = static_cast<std::uint8_t>(highest > lowest ? 255 * share : 0);
  }
}

__device__ const float* limits_of(const Folding& folding, FirstFold fold) {
  return folding.limits +
         fold_limit_index(folding.rule, fold.adds, fold_bins(fold.span, fold.adds), 0);
}

// A block owns one listed share at a time, and a thread one fold.
__global__ void __launch_bounds__(folds_per_share)
    pulses_kernel(Batch batch, Folding folding, int shares, WorkList work, float* copies,
                  HitSink sink) {
  const WindowedPower& windowed = folding.windowed;
  const int width = windowed.windows.width;
  float* window =
      copies != nullptr ? copies + std::size_t{blockIdx.x} * width : dynamic_shared<float>();
  for (unsigned item = blockIdx.x; item < *work.count; item += gridDim.x) {
    const std::uint32_t number = work.items[item] / shares;
    const WindowedPower::Place place = windowed.place_of(number);
    const int bin = windowed.power.bin_at(place.position);
    if (bin < batch.first_bin) continue;
    const float mean = windowed.means[number];
    const float* values = windowed.first_value(place);
    __syncthreads();
#pragma unroll 4
    for (int time = threadIdx.x; time < width; time += blockDim.x) {
      window[time] = values[time * batch.fft_length] / mean;
    }
    __syncthreads();

    Choice strongest{};  // by its height over the limit
    Choice best{};       // by score
    const int fold_number = work.items[item] % shares * folds_per_share + threadIdx.x;
    if (fold_number < FirstFold::count(width)) {
      const FirstFold fold = FirstFold::numbered(width, fold_number);
      float highest[most_levels] = {};
      walk_fold<most_levels>(window, 1, fold, folding.rule.levels, [&](int level, float sum) {
        highest[level] = fmaxf(highest[level], sum);
      });
#pragma unroll
      for (int level = 0; level < most_levels; ++level) {
        if (level == folding.rule.levels) break;
        const float high = highest[level] / static_cast<float>(fold.adds << level);
        const float limit = limits_of(folding, fold)[level];
        strongest.consider({high - limit, fold_number * most_levels + level, high});
        best.consider({(high - 1) / (limit - 1), fold_number * most_levels + level, high});
      }
    }
    strongest = agree_on(strongest);
    best = agree_on(best);
    if (threadIdx.x >= warp_lanes) continue;

    const auto emit_choice = [&](const Choice& choice, bool reported) {
      const FirstFold fold = FirstFold::numbered(width, choice.order / most_levels);
      const int halvings = choice.order % most_levels;
      Hit hit = make_hit(Detector::pulse, batch, place.series, bin, place.window, choice.high - 1,
                         reported);
      hit.mean_power = mean;
      hit.pulse = {fold.adds, fold.span, halvings, limits_of(folding, fold)[halvings]};
      hit.score = hit.power / (hit.pulse.limit - 1);
      emit_with_profile(hit, window, folding.rule, sink);
    };
    const bool is_reported = strongest.merit > 0;
    const bool is_best =
        __any_sync(all_lanes, threadIdx.x == 0 && best.merit > folding.rule.display_threshold &&
                                  contends(sink, 0, Detector::pulse, best.merit));
    if (is_reported) emit_choice(strongest, true);
    if (is_best && !(is_reported && best.order == strongest.order)) emit_choice(best, false);
  }
}

bool fits_on_chip(int width, const DeviceLimits& limits) {
  return width * sizeof(float) <= limits.shared_bytes;
}

int threads_for(int width) {
  return std::min<int>(blocks_for(FirstFold::count(width), warp_lanes) * warp_lanes,
                       folds_per_share);
}

unsigned blocks_of(int width, const DeviceLimits& limits) {
  constexpr int copied_values = 1 << 23;
  const int resident = limits.multiprocessors * std::min(folds_per_share / threads_for(width), 4);
  return fits_on_chip(width, limits) ? resident : std::clamp(copied_values / width, 1, resident);
}

}  // namespace

std::size_t window_copy_count(int width, const DeviceLimits& limits) {
  return fits_on_chip(width, limits) ? 0 : std::size_t{blocks_of(width, limits)} * width;
}

void find_pulses(const Batch& batch, const Folding& folding, const WorkList& work, float* copies,
                 const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream) {
  const int width = folding.windowed.windows.width;
  const bool on_chip = fits_on_chip(width, limits);
  launch(pulses_kernel,
         {blocks_of(width, limits), threads_for(width), on_chip ? width * sizeof(float) : 0},
         stream, batch, folding, fold_shares(width), work, on_chip ? nullptr : copies, sink);
}

}  // namespace multibeam::kernels::gpu
