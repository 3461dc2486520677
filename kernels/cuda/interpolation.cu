#include "kernels/cuda/interpolation.h"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/spectra.h"
#include "kernels/cuda/suspects.cuh"
#include "kernels/cuda/tensor.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int tap_threads = 128;
constexpr int threads = 256;

// A product gives eight bins in each of eight runs of a tile, from a window of 16.
constexpr int step_bins = 8;
constexpr int run_bins = interpolated_tile / 8;
// A tile is read in pieces that fill whole sectors of the base's rows.
constexpr int piece_bins = 4 * split_rows;
constexpr int most_held_bins = 3072;
static_assert(interpolated_tile + 2 * ((farthest_shift_bins + 2 * step_bins + piece_bins - 1) /
                                       piece_bins * piece_bins) <=
              most_held_bins);

// A thread owns one bin's two taps, for one spectrum of one pass.
__global__ void __launch_bounds__(tap_threads) taps_kernel(Batch batch, Interpolation job) {
  const int item = static_cast<int>(thread_in_grid() / tap_bins), bin = threadIdx.x % tap_bins;
  if (item >= batch.pass_count * batch.spectra) return;
  const int pass = item / batch.spectra, spectrum = item % batch.spectra;
  const auto apart = static_cast<std::int64_t>(
      batch.passes[pass].chirp_factor -
      base_factor(batch, job.passes_per_base, pass / job.passes_per_base));
  // In units of 2^-32, as a float would not hold a shift's fraction.
  constexpr float unit = 0x1p-32F;
  const std::int64_t bend = ((apart * (batch.fft_length >> 8)) >> 16) * (batch.fft_length >> 8);
  const std::int64_t shift = bend * (2 * spectrum + 1);
  // The taps' middle is a quarter of a bin up.
  const std::int64_t whole_bins = (shift + (1 << 30)) >> 32;
  const float rest_bins = static_cast<float>(shift - (whole_bins << 32)) * unit;
  const float bend_turns = static_cast<float>(bend) * unit;

  float2 sums[2] = {};
#pragma unroll 8
  for (int moment = 0; moment < fitted_moments; ++moment) {
    const float time = __ldg(job.fit->moments + moment);
    const float2 chirp = phasor(two_pi * time * fmaf(bend_turns, time, rest_bins));
#pragma unroll
    for (int tap = 0; tap < 2; ++tap) {
      const float2 term = times(__ldg(&job.fit->weights[moment][2 * bin + tap]), chirp);
      sums[tap] = {sums[tap].x + term.x, sums[tap].y + term.y};
    }
  }
  SpectrumTaps& taps = job.taps[item];
  reinterpret_cast<Twin&>(taps.of_bins[bin]) = {__floats2half2_rn(sums[0].x, sums[1].x),
                                                __floats2half2_rn(sums[0].y, sums[1].y)};
  if (bin == 0) taps.shift_bins = static_cast<int>(whole_bins);
}

// Neighbouring runs are read at once, so they swap their banks.
__device__ unsigned swizzled(unsigned bin) { return bin ^ (bin / (run_bins / 8) & 8); }

// The taps as a band matrix, with the real parts of eight bins over their imaginary parts. The
// window starts at an even bin, so the band may lie one further on.
__device__ __forceinline__ void load_band(std::uint32_t (&band)[4][4], const SpectrumTaps& taps,
                                          int odd) {
  constexpr std::uint32_t signs = 0x80008000;
  const int lane = threadIdx.x % warp_lanes;
#pragma unroll
  for (int part = 0; part < 4; ++part) {
    const unsigned bin = part / 2 * step_bins + lane % 4 * 2 + part % 2 - lane / 4 - odd;
    const uint2 tap = bin < tap_bins ? __ldg(taps.of_bins + bin) : uint2{};
    band[part][0] = band[part][3] = tap.x;
    band[part][1] = tap.y;
    band[part][2] = tap.y ^ signs;
  }
}

// A block owns one tile of one spectrum of a base, and a warp takes it through some of the passes.
// The highest bin does not care where it lies, so whole bins are shifted only for `job.power`.
template <bool keeps_power>
__global__ void __launch_bounds__(threads, 4)
    interpolate_kernel(Batch batch, Interpolation job, RoughOut out) {
  const int base = blockIdx.y / batch.polarizations;
  const int polarization = blockIdx.y % batch.polarizations;
  const int spectrum = blockIdx.x / (batch.fft_length / interpolated_tile);
  const int first_pass = base * job.passes_per_base;
  const int end_pass = min(first_pass + job.passes_per_base, batch.pass_count);
  const auto taps_of = [&](int pass) { return job.taps + pass * batch.spectra + spectrum; };
  // The base lies halfway, so its first pass is shifted as far as any, to within a bin.
  const int reach = (keeps_power ? abs(taps_of(first_pass)->shift_bins) : 0) + 2 * step_bins;
  const int halo = (reach + piece_bins - 1) / piece_bins * piece_bins;

  const float2* rows = job.bases + blockIdx.y * batch.samples() + spectrum * batch.fft_length;
#pragma unroll 4
  for (unsigned index = threadIdx.x; index < interpolated_tile + 2 * halo; index += threads) {
    const unsigned held =
        index / piece_bins * piece_bins + index % 4 * split_rows + index / 4 % split_rows;
    const unsigned bin = (blockIdx.x * interpolated_tile - halo + held) & (batch.fft_length - 1);
    dynamic_shared<float2>()[swizzled(held)] =
        __ldg(rows + bin % split_rows * (batch.fft_length / split_rows) + bin / split_rows);
  }
  __syncthreads();

  const float bar = lenient * out.spike_bar * out.levels[polarization * batch.spectra + spectrum];
  const int lane = threadIdx.x % warp_lanes;
  for (int pass = first_pass + threadIdx.x / warp_lanes; pass < end_pass;
       pass += threads / warp_lanes) {
    const int shift_bins = keeps_power ? taps_of(pass)->shift_bins : 0;
    std::uint32_t band[4][4];
    load_band(band, *taps_of(pass), shift_bins & 1);
    unsigned bin = ((halo - shift_bins - tap_bins / 2) & ~1) + lane / 4 * run_bins + lane % 4 * 2;
    const auto load = [&] {
      return *reinterpret_cast<const uint4*>(dynamic_shared<float2>() + swizzled(bin));
    };
    const std::size_t series = std::size_t{1} * pass * batch.polarizations + polarization;
    uint4 low = load();
    __half2 peak{};
#pragma unroll 2
    for (int store = 0; store < run_bins / step_bins / 4; ++store) {
      alignas(uint4) __half2 power[4];
#pragma unroll
      for (__half2& two : power) {
        bin += step_bins;
        const uint4 high = load();
        uint2 sums{};
        multiply_add(sums, band[0], {low.x, low.y});
        multiply_add(sums, band[1], {low.z, low.w});
        multiply_add(sums, band[2], {high.x, high.y});
        multiply_add(sums, band[3], {high.z, high.w});
        low = high;
        two = power_of(reinterpret_cast<const Twin&>(sums));
        peak = __hmax2(peak, two);
      }
      if constexpr (keeps_power) {
        const std::size_t tile = series * batch.samples() + blockIdx.x * interpolated_tile;
        reinterpret_cast<uint4*>(job.power + tile / 2)[store * warp_lanes + lane] =
            reinterpret_cast<const uint4&>(power);
      }
    }
    if (!(__half2float(__hmax(peak.x, peak.y)) <= bar)) suspect(out.suspects, batch, pass);
  }
}

}  // namespace

void screen_spikes(const Batch& batch, const HalfPair* samples, const Interpolation& interpolation,
                   const RoughOut& out, cudaStream_t stream) {
  const int bases = blocks_for(batch.pass_count, interpolation.passes_per_base);
  launch(taps_kernel,
         {blocks_for(batch.pass_count * batch.spectra * tap_bins, tap_threads), tap_threads},
         stream, batch, interpolation);
  transform_bases(batch, samples, interpolation.passes_per_base, interpolation.bases, stream);
  launch(interpolation.power != nullptr ? interpolate_kernel<true> : interpolate_kernel<false>,
         {dim3(batch.samples() / interpolated_tile, bases * batch.polarizations), threads,
          most_held_bins * sizeof(Twin)},
         stream, batch, interpolation, out);
}

}  // namespace multibeam::kernels::gpu
