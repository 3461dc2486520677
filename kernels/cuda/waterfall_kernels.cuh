#pragma once

// The kernels of waterfall.cu. `spectra` holds every other frame, from `first_frame` on.

#include <cfloat>

#include "kernels/cuda/block_steps.cuh"
#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/noise.cuh"
#include "kernels/waterfall.h"

namespace multibeam::kernels::gpu::waterfall {

struct View : FrameShape {
  float* cells;
  const float* scales;
  const float* gains;
  int frame_step;  // between the frames taken so far

  __device__ float& at(int frame, int bin) const {
    return cells[std::size_t{1} * frame * length + bin];
  }
  __device__ float scale(int bin) const { return scales[bin / Waterfall::scale_bins]; }
  __device__ float loudness(int frame) const { return fmaxf(gains[frame], 1); }
};

__device__ inline float2 windowed(FrameShape shape, const float2* samples, const float* window,
                                  int frame, int index) {
  const std::int64_t at = std::int64_t{frame - 1} * shape.hop() + index;
  if (at < 0 || at >= std::int64_t{shape.frames - 1} * shape.hop()) return {};
  return {samples[at].x * window[index], samples[at].y * window[index]};
}

// A thread owns one value of `spectra`.
__global__ void window_kernel(FrameShape shape, const float2* samples, const float* window,
                              int first_frame, std::size_t count, float2* spectra) {
  const unsigned at = thread_in_grid();
  if (at >= count) return;
  spectra[at] = windowed(shape, samples, window, first_frame + 2 * (at / shape.length),
                         at & (shape.length - 1));
}

// A block owns one frame.
__global__ void power_kernel(View view, const float2* spectra, int first_frame, float* highest) {
  float most = 0;
  for (int bin = threadIdx.x; bin < view.length; bin += blockDim.x) {
    const float power = power_of(spectra[std::size_t{blockIdx.x} * view.length + bin]);
    view.at(first_frame + 2 * blockIdx.x, bin) = power;
    most = fmaxf(most, power);
  }
  most = max_of_block(most);
  if (threadIdx.x == 0) highest[blockIdx.x] = most;
}

// A block owns one cell, and sums its one term of the transform.
__global__ void probe_kernel(FrameShape shape, const float2* samples, const float* window,
                             const Cell* cells, float* powers) {
  const Cell cell = cells[blockIdx.x];
  float2 sum{};
  for (int index = threadIdx.x; index < shape.length; index += blockDim.x) {
    const unsigned phase = static_cast<unsigned>(cell.bin) * index & (shape.length - 1);
    float2 turn;
    sincospif(-2.0F * phase / shape.length, &turn.y, &turn.x);
    const float2 term = times(windowed(shape, samples, window, cell.frame, index), turn);
    sum = {sum.x + term.x, sum.y + term.y};
  }
  sum = {sum_of_block(sum.x), sum_of_block(sum.y)};
  if (threadIdx.x == 0) powers[blockIdx.x] = power_of(sum);
}

// A block owns one band, and a thread one cell.
__global__ void band_median_kernel(View view, int band_bins, float* medians) {
  const Cell cell = view.scattered(blockIdx.x, band_bins, threadIdx.x, blockDim.x);
  const float power = view.at(cell.frame, cell.bin);
  if (has_rank(power, blockDim.x / 2)) medians[blockIdx.x] = power;
}

// A block owns one frame, and a thread one cell.
__global__ void frame_median_kernel(View view, int first_frame, const float* noise,
                                    float* medians) {
  const int bin = threadIdx.x * (view.length / blockDim.x);
  const float share = view.at(first_frame + 2 * blockIdx.x, bin) / noise[threadIdx.x];
  if (has_rank(share, blockDim.x / 2)) medians[blockIdx.x] = share;
}

// A thread owns one cell. Peaks that find no room are only counted.
__global__ void peak_kernel(View view, float level, unsigned* count, Peak* peaks, unsigned room) {
  const unsigned index = thread_in_grid();
  const int frame = view.frame_step * (1 + index / view.length);
  const int bin = index & (view.length - 1);
  if (view.is_end(frame)) return;
  const float* power = &view.at(frame, bin);
  const float height = *power * view.scale(bin);
  if (height < level * view.loudness(frame)) return;
  if ((bin > 0 && *power <= power[-1]) || (bin < view.length - 1 && *power < power[1])) return;
  const unsigned place = atomicAdd(count, 1);
  if (place < room) peaks[place] = {height, frame, bin};
}

// A thread owns one path. It rounds as the CPU does, since many paths tie.
__global__ void fan_kernel(View view, Fan fan, float* sums) {
  const int index = thread_in_grid();
  if (index > 2 * fan.each_way) return;
  float sum = 0;
#pragma unroll 8
  for (int frame = fan.first_frame; frame <= fan.last_frame; frame += fan.frame_step) {
    const int bin = fan.bin(frame, index - fan.each_way);
    const bool is_inside = bin >= 0 && bin < view.length;
    const float level = is_inside ? fmaxf(view.at(frame, bin), 0) * view.scale(bin) : 0;
    sum += __fmul_rn(1 / view.loudness(frame), level);
  }
  sums[index] = sum;
}

// A block owns one warp's width of bins, and its warps share the frames. Gives (sum, count).
__global__ void noise_kernel(View view, float2* totals) {
  float2* parts = dynamic_shared<float2>();
  const int bin = blockIdx.x * warp_lanes + threadIdx.x % warp_lanes;
  const int warps = blockDim.x / warp_lanes;
  float2 total{};
  for (int frame = view.frame_step * (1 + threadIdx.x / warp_lanes); !view.is_end(frame);
       frame += view.frame_step * warps) {
    const float power = view.at(frame, bin);
    if (view.gains[frame] == 1 && power >= 0 &&
        power * view.scale(bin) < Waterfall::loudest_noise) {
      total = {total.x + power, total.y + 1};
    }
  }
  parts[threadIdx.x] = total;
  __syncthreads();
  if (threadIdx.x >= warp_lanes) return;
  for (int warp = 1; warp < warps; ++warp) {
    const float2 part = parts[warp * warp_lanes + threadIdx.x];
    total = {total.x + part.x, total.y + part.y};
  }
  totals[bin] = total;
}

// One block.
__global__ void mean_kernel(int length, const float2* totals, float* means) {
  constexpr int bins = Waterfall::mean_bins;
  float most = 1;
  for (int bin = threadIdx.x; bin < length; bin += blockDim.x) most = fmaxf(most, totals[bin].y);
  const float least_count = max_of_block(most) * bins / 8;
  for (int group = threadIdx.x; group < length / bins; group += blockDim.x) {
    float2 total{};
    for (int bin = group * bins; bin < (group + 1) * bins; ++bin) {
      total = {total.x + totals[bin].x, total.y + totals[bin].y};
    }
    means[group] = total.y < least_count ? -1 : total.x / total.y;
  }
}

// A block owns one patch.
__global__ void claim_kernel(View view, const Patch* patches) {
  const Patch patch = patches[blockIdx.x];
  for (int bin = patch.low + threadIdx.x; bin <= patch.high; bin += blockDim.x) {
    view.at(patch.frame, bin & (view.length - 1)) = -1;
  }
}

// A thread owns one cell of a listed tile.
__global__ void tile_kernel(const float* cells, const unsigned* tiles, std::size_t count,
                            float* out) {
  constexpr std::size_t bins = Waterfall::tile_bins;
  const std::size_t at = thread_in_grid();
  if (at < count) out[at] = cells[tiles[at / bins] * bins + at % bins];
}

struct Erasure {
  const Patch* patches;
  const int* first_patch;  // of each frame, and one past the last
  const float* noise;
  const float* levelling;  // may be null
  std::uint64_t seed;
};

// A thread owns one value of `spectra`, and turns it into what must be added to it.
__global__ void difference_kernel(View view, Erasure erasure, int first_frame, std::size_t count,
                                  float2* spectra) {
  const unsigned at = thread_in_grid();
  const int frame = first_frame + 2 * (at / view.length);
  const int bin = at & (view.length - 1);
  if (at >= count || frame >= view.frames) return;
  const float2 old = spectra[at];
  float2 wanted = old;
  const int first = erasure.first_patch[frame];
  for (int index = 0; first + index < erasure.first_patch[frame + 1]; ++index) {
    const Patch patch = erasure.patches[first + index];
    const int past_low = (bin - patch.low) & (view.length - 1);
    if (past_low > patch.high - patch.low) continue;
    const float fill =
        Waterfall::fill_share * fminf(view.gains[frame], 1) * (1 - patch.keep * patch.keep);
    const float rms = sqrtf(fill * erasure.noise[bin]);
    const float2 draw = noise_at(derive_seed(erasure.seed, frame, index), past_low);
    wanted = {patch.keep * wanted.x + rms * draw.x, patch.keep * wanted.y + rms * draw.y};
  }
  if (erasure.levelling != nullptr) {
    // An end frame's splash must not be raised along with a stopband.
    const float gain = fminf(erasure.levelling[bin], view.is_end(frame) ? 1 : FLT_MAX);
    wanted = {wanted.x * gain, wanted.y * gain};
  }
  spectra[at] = {(wanted.x - old.x) / view.length, (wanted.y - old.y) / view.length};
}

// A thread owns one sample, which lies in the second half of one frame and the first of the next.
__global__ void overlap_kernel(FrameShape shape, const float2* even, const float2* odd,
                               const float* window, std::size_t count, float2* samples) {
  const unsigned at = thread_in_grid();
  if (at >= count) return;
  float2 sample = samples[at];
  for (int later = 0; later < 2; ++later) {
    const int frame = at / shape.hop() + later;
    const int index = (at & (shape.hop() - 1)) + (1 - later) * shape.hop();
    const float2 part =
        (frame % 2 ? odd : even)[std::size_t{1} * (frame / 2) * shape.length + index];
    sample = {sample.x + part.x * window[index], sample.y + part.y * window[index]};
  }
  samples[at] = sample;
}

}  // namespace multibeam::kernels::gpu::waterfall
