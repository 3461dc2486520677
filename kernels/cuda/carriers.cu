// carrier_tables.h has the method.

#include "kernels/cuda/carriers.h"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int width = CarrierTiling::width;
constexpr int held_bins = width / warp_lanes;  // a lane sums every 32nd bin
constexpr int few_slopes = 4;                  // leave registers for twice the warps

struct Tables : CarrierTiling {
  const int* slopes;
  const CarrierRow* rows;
  const int* first_steps;
  const CarrierSteps* steps;
  TrackKey* highest;  // [pass][bin]
};

// A block's power.
struct Source {
  const float* values;  // of its pass
  const CarrierRow* rows;
  int first_bin;
};

struct TrackSum {
  float sum;
  int slope_bins;

  // Of equal tracks, the first by nth_slope() wins.
  [[nodiscard]] __device__ unsigned turn() const { return 2 * abs(slope_bins) - (slope_bins < 0); }
  __device__ void consider(const TrackSum& other) {
    if (other.sum > sum || (other.sum == sum && other.turn() < turn())) *this = other;
  }
  [[nodiscard]] __device__ TrackKey key() const {
    return TrackKey{__float_as_uint(sum > 0 ? sum : 0)} << 32 | ~turn();
  }
  __device__ static TrackSum of(TrackKey key) {
    return {__uint_as_float(key >> 32), nth_slope(~static_cast<int>(key))};
  }
};

__device__ void report(const TrackSum& track, int bin, const Batch& batch, const CarrierRule& rule,
                       const HitSink& sink) {
  if (bin < batch.first_bin) return;
  const float mean =
      track.sum / (rule.noise_power * static_cast<float>(batch.spectra * batch.polarizations));
  if (sink.seeds != nullptr && mean > sink.seeding.threshold) {
    const int bits = sink.seeding.stripe_bits;
    const std::size_t stripe =
        (std::size_t{batch.passes[blockIdx.y].place} * batch.fft_length + bin) >> bits;
    atomicMax(reinterpret_cast<unsigned long long*>(sink.seeds + stripe),
              seed_of(__float_as_uint(mean), bin & ((1 << bits) - 1), track.slope_bins));
  }
  const unsigned series = blockIdx.y * batch.polarizations;
  const bool is_best = contends(sink, batch.block_of(series), Detector::carrier, mean);
  if (!is_best && !(mean > rule.threshold)) return;
  Hit hit = make_hit(Detector::carrier, batch, series, bin, 0, mean, mean > rule.threshold);
  hit.mean_power = 1;
  hit.carrier = {track.slope_bins};
  emit(sink, hit);
}

__device__ int lane_of_thread() { return threadIdx.x % warp_lanes; }
__device__ int warp_of_thread() { return threadIdx.x / warp_lanes; }

// A steeper track lies lower before the block's middle, and higher after it.
__device__ float sign_of(int spectrum, int spectra) { return 2 * spectrum < spectra ? -1 : 1; }

template <class T>
__device__ T load_whole(const T* value) {
  const int4 bits = __ldg(reinterpret_cast<const int4*>(value));
  return reinterpret_cast<const T&>(bits);
}

// Four bins from `position` on. In a split spectrum they lie in four rows.
template <bool split>
__device__ float4 load_bins(const float* position, int row_length) {
  if constexpr (!split) return __ldcg(reinterpret_cast<const float4*>(position));
  return {__ldg(position), __ldg(position + row_length), __ldg(position + 2 * row_length),
          __ldg(position + 3 * row_length)};
}

// Starts a tile on its way to the cache. Eight threads share a row, each with 128 bytes of it.
__device__ void prefetch_tile(const Batch& batch, const Tables& tables, const Source& source,
                              int tile) {
  const int bin = threadIdx.x % 8 * 32;
  for (int spectrum = tile + threadIdx.x / 8 * tables.tiles; spectrum < batch.spectra;
       spectrum += blockDim.x / 8 * tables.tiles) {
    const CarrierRow row = load_whole(source.rows + spectrum);
    if (bin >= row.bins) continue;
    const float* values = source.values + spectrum * batch.fft_length +
                          ((source.first_bin + row.first_bin + bin) & (batch.fft_length - 1));
    for (int polarization = 0; polarization < batch.polarizations; ++polarization) {
      asm volatile("prefetch.global.L2 [%0];" ::"l"(values + polarization * batch.samples()));
    }
  }
}

// Stores a tile's power, summed over the polarisations and times sign_of(). A warp has two rows in
// flight, and a lane four bins of each half of them. Then it adds its rows to `first_track`.
template <bool split>
__device__ __forceinline__ void fill_tile(const Batch& batch, const PowerArray& power,
                                          const Tables& tables, const Source& source, int tile,
                                          float (&first_track)[held_bins]) {
  const int lane = lane_of_thread();
  for (int first = warp_of_thread(); tile + first * tables.tiles < batch.spectra;
       first += 2 * tables.warps) {
    int spectra[2];
    CarrierRow own[2];
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      spectra[row] = tile + (first + row * tables.warps) * tables.tiles;
      own[row] =
          spectra[row] < batch.spectra ? load_whole(source.rows + spectra[row]) : CarrierRow{};
    }
    // A lane past a row's end reads its start, which spares a branch around each load.
    int places[4];
#pragma unroll
    for (int part = 0; part < 4; ++part) {
      const int row = part / 2, bin = part % 2 * width + 4 * lane;
      const int in_band =
          (source.first_bin + own[row].first_bin + (bin < own[row].bins ? bin : 0)) &
          (batch.fft_length - 1);
      places[part] = min(spectra[row], batch.spectra - 1) * batch.fft_length +
                     (split ? power.position_of(in_band) : in_band);
    }
    float4 sums[4];
    const auto load = [&](int polarization, float4(&parts)[4]) {
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        parts[part] = load_bins<split>(
            source.values + polarization * batch.samples() + places[part], power.row_length);
      }
    };
    const auto add = [&](int polarization) {
      float4 more[4];
      load(polarization, more);
#pragma unroll
      for (int part = 0; part < 4; ++part) {
        const float4 a = sums[part], b = more[part];
        sums[part] = {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
      }
    };
    load(0, sums);
    if (batch.polarizations > 1) add(1);
#pragma unroll 1
    for (int polarization = 2; polarization < batch.polarizations; ++polarization)
      add(polarization);
#pragma unroll
    for (int row = 0; row < 2; ++row) {
      if (own[row].bins == 0) break;
      float* stored = dynamic_shared<float>() + width + (first + row * tables.warps) * tables.pitch;
      const float sign = sign_of(spectra[row], batch.spectra);
#pragma unroll
      for (int half = 0; half < 2; ++half) {
        const float4 sum = sums[2 * row + half];
        const int bin = half * width + 4 * lane;
        if (bin >= own[row].bins) continue;
        *reinterpret_cast<float4*>(stored + bin) = {sign * sum.x, sign * sum.y, sign * sum.z,
                                                    sign * sum.w};
      }
      __syncwarp();
#pragma unroll
      for (int i = 0; i < held_bins; ++i) {
        first_track[i] += sign * stored[own[row].first_track_bin + i * warp_lanes + lane];
      }
    }
  }
}

// Adds up the lower of each two bins between which a track steps. The difference with the higher
// one is taken once, at the end.
template <int slopes>
__device__ __forceinline__ void add_steps(const CarrierSteps* steps, int own_slopes,
                                          float (&sums)[slopes][held_bins]) {
  const auto* tile = reinterpret_cast<const char*>(dynamic_shared<float>() + lane_of_thread());
  CarrierSteps next = load_whole(steps);
#pragma unroll
  for (int slope = 0; slope < slopes; ++slope) {
    if (slope == own_slopes) break;
#pragma unroll 1
    for (bool more = true; more;) {
      CarrierSteps now = next;
      next = load_whole(++steps);
      more = (now.places[0] & CarrierSteps::more) != 0;
      now.places[0] &= ~CarrierSteps::more;
#pragma unroll
      for (const int place : now.places) {
#pragma unroll
        for (int i = 0; i < held_bins; ++i) {
          sums[slope][i] += reinterpret_cast<const float*>(tile + place)[i * warp_lanes];
        }
      }
    }
  }
}

// From add_steps() to each track's sum over that of the track before this warp's first.
template <int slopes>
__device__ __forceinline__ void to_rises(float (&sums)[slopes][held_bins]) {
  const int lane = lane_of_thread();
#pragma unroll
  for (int slope = 0; slope < slopes; ++slope) {
#pragma unroll
    for (int i = 0; i < held_bins; ++i) {
      const float lent = lane == 0 ? sums[slope][(i + 1) % held_bins] : sums[slope][i];
      const float step = __shfl_sync(all_lanes, lent, lane + 1) - sums[slope][i];
      sums[slope][i] = slope == 0 ? step : sums[max(slope - 1, 0)][i] + step;
    }
  }
}

// A block owns some bins of one pass and one group of slopes, and a warp some neighbouring slopes.
// Blocks that read the same power run together, so that it comes from the cache.
template <int slopes, bool split>
__global__ void __launch_bounds__(CarrierTiling::most_warps* warp_lanes,
                                  slopes == few_slopes ? 3 : 2)
    tracks_kernel(Batch batch, PowerArray power, CarrierRule rule, Tables tables, HitSink sink) {
  const int lane = lane_of_thread(), warp = warp_of_thread();
  const int group = blockIdx.x % tables.groups;
  const Source source{power.values + blockIdx.y * batch.polarizations * batch.samples(),
                      tables.rows + group * batch.spectra,
                      static_cast<int>(blockIdx.x / tables.groups) * CarrierTiling::own_bins};
  if (!split) prefetch_tile(batch, tables, source, 0);
  for (int bin = threadIdx.x; bin < width; bin += blockDim.x) dynamic_shared<float>()[bin] = 0;
  float first_track[held_bins] = {}, sums[slopes][held_bins] = {};
  for (int tile = 0; tile < tables.tiles; ++tile) {
    const int first_step =
        __ldg(tables.first_steps + (group * tables.tiles + tile) * tables.warps + warp);
    fill_tile<split>(batch, power, tables, source, tile, first_track);
    if (!split && tile + 1 < tables.tiles) prefetch_tile(batch, tables, source, tile + 1);
    __syncthreads();
    add_steps(tables.steps + first_step, tables.slopes_per_warp, sums);
    __syncthreads();
  }
  to_rises(sums);

  // Each warp tells its part of the first track, its last rise, and its highest with that slope.
  float4* told = dynamic_shared<float4>();
  const int* own_slopes = tables.slopes + (group * tables.warps + warp) * tables.slopes_per_warp;
#pragma unroll
  for (int i = 0; i < held_bins; ++i) {
    // Slopes past the warp's own have no steps, and a copy never beats its original.
    int highest = 0;
    float rise = sums[0][i];
#pragma unroll
    for (int slope = 1; slope < slopes; ++slope) {
      if (sums[slope][i] > rise) highest = slope;
      rise = fmaxf(rise, sums[slope][i]);
    }
    told[warp * width + i * warp_lanes + lane] = {first_track[i], sums[slopes - 1][i], rise,
                                                  __int_as_float(__ldg(own_slopes + highest))};
  }
  __syncthreads();
  for (int own = threadIdx.x; own < CarrierTiling::own_bins; own += blockDim.x) {
    const int bin = source.first_bin + own;
    if (bin >= batch.fft_length) return;
    float first_sum = 0, before = 0;
    TrackSum best{-INFINITY};
    for (int other = 0; other < tables.warps; ++other) {
      const auto [part, last_rise, highest_rise, slope] = told[other * width + own];
      first_sum += part;
      best.consider({before + highest_rise, __float_as_int(slope)});
      before += last_rise;
    }
    best.sum += first_sum;
    if (tables.groups == 1) {
      report(best, bin, batch, rule, sink);
    } else {
      atomicMax(tables.highest + blockIdx.y * batch.fft_length + bin, best.key());
    }
  }
}

// A thread owns one bin of one pass, for which all groups have given their highest track.
__global__ void report_kernel(Batch batch, CarrierRule rule, const TrackKey* highest,
                              HitSink sink) {
  const int bin = static_cast<int>(thread_in_grid());
  if (bin >= batch.fft_length) return;
  report(TrackSum::of(highest[blockIdx.y * batch.fft_length + bin]), bin, batch, rule, sink);
}

// With one slope there is nothing to share. A thread owns four positions of one pass.
__global__ void level_tracks_kernel(Batch batch, PowerArray power, CarrierRule rule, HitSink sink) {
  const int position = 4 * static_cast<int>(thread_in_grid());
  if (position >= batch.fft_length) return;
  const float* values =
      power.values + blockIdx.y * batch.polarizations * batch.samples() + position;
  float sums[4] = {};
#pragma unroll 4
  for (int spectrum = 0; spectrum < batch.polarizations * batch.spectra; ++spectrum) {
    const float4 four = load_bins<false>(values + spectrum * batch.fft_length, 0);
    sums[0] += four.x, sums[1] += four.y, sums[2] += four.z, sums[3] += four.w;
  }
#pragma unroll
  for (int i = 0; i < 4; ++i) report({sums[i], 0}, power.bin_at(position + i), batch, rule, sink);
}

template <int slopes>
auto kernel_for(const PowerArray& power) {
  return power.row_bits > 0 ? tracks_kernel<slopes, true> : tracks_kernel<slopes, false>;
}

}  // namespace

CarrierFinder::CarrierFinder(const CarrierRule& rule, const CarrierTables& tables)
    : rule_{rule},
      tiling_{tables.tiling},
      shared_bytes_{tables.shared_bytes},
      slopes_{std::span{tables.slopes}},
      first_steps_{std::span{tables.first_steps}},
      rows_{std::span{tables.rows}},
      steps_{std::span{tables.steps}} {}

void CarrierFinder::run(const Batch& batch, const PowerArray& power, TrackKey* keys,
                        const HitSink& sink, cudaStream_t stream) const {
  constexpr int report_threads = 256;
  if (rule_.steepest_slope_bins == 0) {
    const dim3 blocks(blocks_for(batch.fft_length / 4, report_threads), batch.pass_count);
    return launch(level_tracks_kernel, {blocks, report_threads}, stream, batch, power, rule_, sink);
  }
  if (tiling_.groups > 1) clear(keys, key_count(batch.pass_count, batch.fft_length), stream);
  const dim3 blocks(blocks_for(batch.fft_length, CarrierTiling::own_bins) * tiling_.groups,
                    batch.pass_count);
  launch(tiling_.slopes_per_warp <= few_slopes
             ? kernel_for<few_slopes>(power)
             : kernel_for<CarrierTiling::most_slopes_per_warp>(power),
         {blocks, tiling_.warps * warp_lanes, shared_bytes_}, stream, batch, power, rule_,
         Tables{tiling_, slopes_.data(), rows_.data(), first_steps_.data(), steps_.data(), keys},
         sink);
  if (tiling_.groups == 1) return;
  launch(report_kernel,
         {dim3(blocks_for(batch.fft_length, report_threads), batch.pass_count), report_threads},
         stream, batch, rule_, keys, sink);
}

}  // namespace multibeam::kernels::gpu
