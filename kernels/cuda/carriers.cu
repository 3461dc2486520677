#include <algorithm>
#include <cstdlib>
#include <vector>

#include "kernels/cuda/carriers.h"
#include "kernels/cuda/hit_sink.cuh"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 128;
constexpr int bins_per_thread = 4;
constexpr int slopes_per_sweep = 8;

struct TrackSum {
  float sum = -1;
  int slope_bins = 0;

  // Of equal tracks, the first by nth_slope() wins.
  __device__ void consider(const TrackSum& other) {
    const bool earlier = abs(4 * other.slope_bins + 1) < abs(4 * slope_bins + 1);
    if (other.sum > sum || (other.sum == sum && earlier)) *this = other;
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
  const bool is_best = contends(sink, Detector::carrier, mean);
  if (!is_best && !(mean > rule.threshold)) return;
  Hit hit = make_hit(Detector::carrier, batch, blockIdx.y * batch.polarizations, bin, 0, mean,
                     mean > rule.threshold);
  hit.mean_power = 1;
  hit.carrier = {track.slope_bins};
  emit(sink, hit);
}

// A thread owns four bins of one row. Each sweep through the spectra sums several neighbouring
// slopes, whose values lie side by side and so come from the first-level cache.
template <int slopes>
__global__ void __launch_bounds__(threads)
    sweep_kernel(Batch batch, PowerArray power, CarrierRule rule, const int* __restrict__ shifts,
                 HitSink sink) {
  const int index = static_cast<int>(thread_in_grid());
  if (index >= batch.fft_length / bins_per_thread) return;
  const int spacing = power.row_length / bins_per_thread;
  const int row = index / spacing;
  const int column = index % spacing;
  const int series = blockIdx.y * batch.polarizations;

  TrackSum best[bins_per_thread];
  for (int first = -rule.steepest_slope_bins; first <= rule.steepest_slope_bins; first += slopes) {
    float sums[slopes][bins_per_thread] = {};
    const float* values = power.values + series * batch.samples();
    for (int polarization = 0; polarization < batch.polarizations; ++polarization) {
#pragma unroll slopes> 1 ? 1 : 4
      for (int spectrum = 0; spectrum < batch.spectra; ++spectrum, values += batch.fft_length) {
#pragma unroll
        for (int slope = 0; slope < slopes; ++slope) {
          const int shifted = row + (slopes > 1 ? shifts[spectrum * slopes + slope] : 0);
          const float* in_row = values + (shifted & ((1 << power.row_bits) - 1)) * power.row_length;
          const unsigned start = column + (shifted >> power.row_bits);
#pragma unroll
          for (int i = 0; i < bins_per_thread; ++i) {
            sums[slope][i] += __ldg(in_row + ((start + i * spacing) & (power.row_length - 1)));
          }
        }
      }
    }
    shifts += batch.spectra * slopes;
#pragma unroll
    for (int slope = 0; slope < slopes; ++slope) {
#pragma unroll
      for (int i = 0; i < bins_per_thread; ++i) {
        best[i].consider({sums[slope][i], first + slope});
      }
    }
  }

#pragma unroll
  for (int i = 0; i < bins_per_thread; ++i) {
    report(best[i], ((column + i * spacing) << power.row_bits) + row, batch, rule, sink);
  }
}

// track_shift() as [sweep][spectrum][slope]. The last sweep is filled up with the steepest slope
// again, and a copy never beats its original.
std::vector<int> sweep_shifts(const CarrierRule& rule) {
  const int steepest = rule.steepest_slope_bins;
  std::vector<int> shifts;
  for (int first = -steepest; first <= steepest; first += slopes_per_sweep) {
    for (int spectrum = 0; spectrum < rule.spectra; ++spectrum) {
      for (int slope = first; slope < first + slopes_per_sweep; ++slope) {
        shifts.push_back(track_shift(std::min(slope, steepest), spectrum, rule.spectra));
      }
    }
  }
  return shifts;
}

// With R[t][b] the sum of bin b through spectrum t, a track's sum is the last R of the bin where it
// ends, plus R[t][b] - R[t][b + 1] for each step from b up to b + 1 after t, or minus that for each
// step down. So a track costs one read for each bin that it crosses, not one for each spectrum.
// Flattening keeps a bin within some thousand times the noise, so the differences lose little.
//
// A tile holds those differences for every spectrum but the last, and then the last R.
struct Tile {
  static constexpr int width = warp_lanes * bins_per_thread;
  static constexpr int warps = threads / warp_lanes;
  static constexpr int widest_halo = width / 4;

  int halo;  // bins on either side that only lend their power; a multiple of four
  int spectra;

  MULTIBEAM_SHARED explicit Tile(const CarrierRule& rule)
      : halo{(rule.steepest_slope_bins + 7) / 8 * 4}, spectra{rule.spectra} {}

  [[nodiscard]] MULTIBEAM_SHARED int own_bins() const { return width - 2 * halo; }
  // A track is its slope, its number of steps, the place of its end, a gap, and its steps' places.
  [[nodiscard]] MULTIBEAM_SHARED int ints_per_track() const { return 4 + 2 * halo; }
  // Two rows for each warp to talk to the others follow the spectra.
  [[nodiscard]] std::size_t bytes() const { return sizeof(float) * width * (spectra + 2 * warps); }
};

std::vector<int> tile_steps(const CarrierRule& rule) {
  const Tile tile{rule};
  std::vector<int> tracks;
  for (int index = 0; index <= 2 * rule.steepest_slope_bins; ++index) {
    const int slope = nth_slope(index);
    const auto column = [&](int spectrum) {
      return tile.halo + track_shift(slope, spectrum, rule.spectra);
    };
    const int last = rule.spectra - 1;
    tracks.insert(tracks.end(), {slope, std::abs(column(last) - column(0)),
                                 last * Tile::width + column(last), 0});
    for (int spectrum = 0; spectrum < last; ++spectrum) {
      const int from = column(spectrum);
      const int to = column(spectrum + 1);
      for (int lower = std::min(from, to); lower < std::max(from, to); ++lower) {
        tracks.push_back(spectrum * Tile::width + lower);
      }
    }
    tracks.resize(static_cast<std::size_t>(index + 1) * tile.ints_per_track());
  }
  return tracks;
}

__device__ float4 operator+(float4 a, float4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

// Four bins from `position` on. In a split spectrum they lie in four rows.
template <bool split>
__device__ float4 load_bins(const float* position, int row_length) {
  if constexpr (!split) return __ldg(reinterpret_cast<const float4*>(position));
  return {__ldg(position), __ldg(position + row_length), __ldg(position + 2 * row_length),
          __ldg(position + 3 * row_length)};
}

// A warp owns 16 spectra at a time, all in flight at once, and a lane four neighbouring bins.
template <bool split>
__device__ void fill_tile(const Batch& batch, const PowerArray& power, int first_bin,
                          float4* rows) {
  constexpr int held = 16;
  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  const float* values = power.values + blockIdx.y * batch.polarizations * batch.samples() +
                        power.position_of((first_bin + 4 * lane) & (batch.fft_length - 1));
  float4* warp_sums = rows + batch.spectra * warp_lanes + lane;
  float4 so_far{};
  for (int start = 0; start < batch.spectra; start += held * Tile::warps) {
    const int first = start + warp * held;
    // A warp that runs past the end reads the last spectrum again, and stores nothing of that.
    const auto load = [&](int polarization, int i) {
      const int spectrum = polarization * batch.spectra + min(first + i, batch.spectra - 1);
      return load_bins<split>(values + spectrum * batch.fft_length, power.row_length);
    };
    float4 sums[held];
#pragma unroll
    for (int i = 0; i < held; ++i) sums[i] = load(0, i);
    for (int polarization = 1; polarization < batch.polarizations; ++polarization) {
#pragma unroll
      for (int i = 0; i < held; ++i) sums[i] = sums[i] + load(polarization, i);
    }
#pragma unroll
    for (int i = 1; i < held; ++i) sums[i] = sums[i] + sums[i - 1];
    warp_sums[warp * warp_lanes] = sums[held - 1];
    __syncthreads();
    float4 before = so_far;
#pragma unroll
    for (int other = 0; other < Tile::warps; ++other) {
      if (other == warp) before = so_far;
      so_far = so_far + warp_sums[other * warp_lanes];
    }
#pragma unroll
    for (int i = 0; i < held; ++i) {
      float4 row = sums[i] + before;
      const float next = __shfl_down_sync(all_lanes, row.x, 1);
      if (first + i < batch.spectra - 1) {
        row = {row.x - row.y, row.y - row.z, row.z - row.w, row.w - next};
      }
      if (first + i < batch.spectra) rows[(first + i) * warp_lanes + lane] = row;
    }
    __syncthreads();
  }
}

// A block owns one tile of one pass, a warp every fourth slope, and a lane every 32nd bin. Lanes
// past the tile's own bins sum what they find, and are not asked.
template <bool split>
__global__ void __launch_bounds__(threads, 5)
    tile_kernel(Batch batch, PowerArray power, CarrierRule rule, const int* __restrict__ tracks,
                HitSink sink) {
  const Tile tile{rule};
  const int first_bin = blockIdx.x * tile.own_bins();
  fill_tile<split>(batch, power, first_bin - tile.halo, dynamic_shared<float4>());

  const int lane = threadIdx.x % warp_lanes;
  const int warp = threadIdx.x / warp_lanes;
  const float* own = dynamic_shared<float>() + lane;
  TrackSum best[bins_per_thread];
  for (int index = warp; index <= 2 * rule.steepest_slope_bins; index += Tile::warps) {
    const auto* track = reinterpret_cast<const int4*>(tracks + index * tile.ints_per_track());
    const auto [slope, steps, end, gap] = __ldg(track);
    float sums[bins_per_thread] = {};
    for (int step = 0; step < steps; step += 4) {
      const int4 four = __ldg(++track);
      const int places[] = {four.x, four.y, four.z, four.w};
#pragma unroll
      for (int next = 0; next < 4; ++next) {
        if (step + next >= steps) break;
#pragma unroll
        for (int i = 0; i < bins_per_thread; ++i) sums[i] += own[places[next] + i * warp_lanes];
      }
    }
#pragma unroll
    for (int i = 0; i < bins_per_thread; ++i) {
      const float sum = fmaf(slope < 0 ? -1.0F : 1.0F, sums[i], own[end + i * warp_lanes]);
      if (sum > best[i].sum) best[i] = {sum, slope};
    }
  }

  __syncthreads();
  TrackSum* by_warp = dynamic_shared<TrackSum>();
#pragma unroll
  for (int i = 0; i < bins_per_thread; ++i) {
    by_warp[warp * Tile::width + i * warp_lanes + lane] = best[i];
  }
  __syncthreads();
  const int bin = first_bin + threadIdx.x;
  if (threadIdx.x >= tile.own_bins() || bin >= batch.fft_length) return;
  TrackSum highest;
#pragma unroll
  for (int other = 0; other < Tile::warps; ++other) {
    highest.consider(by_warp[other * Tile::width + threadIdx.x]);
  }
  report(highest, bin, batch, rule, sink);
}

// One slope has nothing to share.
bool fits_tile(const CarrierRule& rule, const DeviceLimits& limits) {
  const Tile tile{rule};
  return tile.halo > 0 && tile.halo <= Tile::widest_halo && tile.bytes() <= limits.shared_bytes;
}

}  // namespace

CarrierFinder::CarrierFinder(const CarrierRule& rule, const DeviceLimits& limits)
    : rule_{rule}, tiled_{fits_tile(rule, limits)} {
  if (rule.steepest_slope_bins == 0) return;
  const std::vector<int> tracks = tiled_ ? tile_steps(rule) : sweep_shifts(rule);
  tracks_ = DeviceBuffer<int>{std::span{tracks}};
}

void CarrierFinder::run(const Batch& batch, const PowerArray& power, const HitSink& sink,
                        cudaStream_t stream) const {
  if (tiled_) {
    const Tile tile{rule_};
    const dim3 blocks(blocks_for(batch.fft_length, tile.own_bins()), batch.pass_count);
    launch(power.row_bits > 0 ? tile_kernel<true> : tile_kernel<false>,
           {blocks, threads, tile.bytes()}, stream, batch, power, rule_, tracks_.data(), sink);
    return;
  }
  const dim3 blocks(blocks_for(batch.fft_length / bins_per_thread, threads), batch.pass_count);
  launch(rule_.steepest_slope_bins > 0 ? sweep_kernel<slopes_per_sweep> : sweep_kernel<1>,
         {blocks, threads}, stream, batch, power, rule_, tracks_.data(), sink);
}

}  // namespace multibeam::kernels::gpu
