#include <array>
#include <cmath>
#include <vector>

#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/launch.cuh"
#include "kernels/cuda/offset_search.h"
#include "kernels/cuda/tensor.cuh"
#include "kernels/cuda/warp.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int side = 8;  // models, and offsets, in one product
constexpr int model_tiles = 4;
constexpr int block_models = model_tiles * side;
constexpr int threads = block_models * points_per_segment;
constexpr int warps = threads / warp_lanes;
constexpr int most_held = 4;  // tiles of offsets that a warp holds

// The offsets in equal shares, each of which is one block's. Spare templates are zero.
struct Shares {
  explicit Shares(std::size_t offsets)
      : count{static_cast<int>(blocks_for(offsets, most_held * warps * side))},
        held{static_cast<int>(blocks_for(offsets, count * warps * side))} {}

  [[nodiscard]] int tiles() const { return count * warps * held; }

  int count, held;
};

// A complex number as two pairs of halves: the nearest, and what that lacks.
struct Split {
  MULTIBEAM_SHARED Split(float real, float imag) {
    const __half2 near = __floats2half2_rn(real, imag);
    const __half2 rest = __floats2half2_rn(real - __low2float(near), imag - __high2float(near));
    memcpy(&high, &near, sizeof high);
    memcpy(&low, &rest, sizeof low);
  }

  std::uint32_t high, low;
};

// Brings a point of noise to 1/4, and so a template to about 1. Then no line can overflow a half.
float point_gain(const Framing& shape, int segments) {
  return 1 / std::sqrt(shape.sample_power * shape.hop * shape.frames / segments);
}

// One point of one model, in two polarisations. With only one left, the second is its copy.
__device__ __forceinline__ void extract(const Framing& shape, const float2* frames, bool has_second,
                                        const Taps& taps, int point, int points,
                                        float2 (&sums)[2]) {
  const float2* second =
      frames + (has_second ? std::size_t{1} * shape.frames * shape.channels() : 0);
  const int end = shape.first_frame(point + 1, points);
#pragma unroll 2
  for (int frame = shape.first_frame(point, points); frame < end; ++frame) {
    const Tap tap = taps.at(frame);
    const int place = frame * shape.channels() + tap.channel;
    const float2 values[] = {__ldcg(frames + place), __ldcg(second + place)};
    const float2 turn = phasor(radians(tap.phase));
#pragma unroll
    for (int i = 0; i < 2; ++i) {
      const float2 value = times(values[i], turn);
      sums[i] = {fmaf(tap.weight, value.x, sums[i].x), fmaf(tap.weight, value.y, sums[i].y)};
    }
  }
}

// Four points of a model. Against (cos, sin), the row (re, -im) gives the real part of the product,
// and the row (im, re) the imaginary one.
struct Rows {
  __device__ explicit Rows(uint4 conjugates) {
    const std::uint32_t points[] = {conjugates.x, conjugates.y, conjugates.z, conjugates.w};
#pragma unroll
    for (int i = 0; i < 4; ++i) {
      words[2 * i] = points[i];
      words[2 * i + 1] = __byte_perm(points[i], 0, 0x1032) ^ 0x8000;
    }
  }

  __device__ __forceinline__ void add_product(float4& sums, uint4 phasors) const {
    multiply_add(sums, words, {phasors.x, phasors.y});
    multiply_add(sums, words + 4, {phasors.z, phasors.w});
  }

  std::uint32_t words[8];
};

// A block owns 32 models and one share of the offsets. For each segment, a thread first fetches one
// point of one model. Then its warp multiplies all the points by its own templates.
template <int held>
__global__ void __launch_bounds__(threads, held <= 2 ? 2 : 1)
    offsets_kernel(Framing shape, const float2* frames, int segments, int shares, float gain,
                   const uint4* __restrict__ templates, FollowList list, BestOffset* best) {
  // [turn][polarisation][high, low][model][point]
  __shared__ alignas(uint4) std::uint32_t shared[2][2][2][threads];
  const int lane = threadIdx.x % warp_lanes;
  const unsigned count = *list.count;
  int turn = 0;
  for (unsigned task = blockIdx.x; task / shares * block_models < count; task += gridDim.x) {
    const unsigned first = task / shares * block_models;
    const int first_tile = (task % shares * warps + threadIdx.x / warp_lanes) * held;
    const Followed& followed = list.items[min(first + threadIdx.x / points_per_segment, count - 1)];
    const Taps taps{followed.model, shape};
    const std::size_t first_series = followed.block * shape.polarizations;
    float2 totals[model_tiles][held] = {};
    for (int polarization = 0; polarization < shape.polarizations; polarization += 2) {
      const int in_pair = min(shape.polarizations - polarization, 2);
      for (int segment = 0; segment < segments; ++segment, turn ^= 1) {
        float2 points[2] = {};
        extract(shape, frames + (first_series + polarization) * shape.frames * shape.channels(),
                in_pair == 2, taps, segment * points_per_segment + threadIdx.x % points_per_segment,
                segments * points_per_segment, points);
        uint4 high[held], low[held];
#pragma unroll
        for (int tile = 0; tile < held; ++tile) {
          const uint4* own =
              templates + ((first_tile + tile) * segments + segment) * 2 * warp_lanes + lane;
          high[tile] = __ldg(own);
          low[tile] = __ldg(own + warp_lanes);
        }
#pragma unroll
        for (int i = 0; i < 2; ++i) {
          const Split point{gain * points[i].x, -gain * points[i].y};
          shared[turn][i][0][threadIdx.x] = point.high;
          shared[turn][i][1][threadIdx.x] = point.low;
        }
        __syncthreads();
#pragma unroll 1
        for (int i = 0; i < in_pair; ++i) {
#pragma unroll
          for (int models = 0; models < model_tiles; ++models) {
            const auto rows_of = [&](int half) {
              return Rows{reinterpret_cast<const uint4*>(
                  shared[turn][i][half])[models * warp_lanes + lane]};
            };
            float4 sums[held] = {};
            const Rows small = rows_of(1);
#pragma unroll
            for (int tile = 0; tile < held; ++tile) small.add_product(sums[tile], high[tile]);
            const Rows large = rows_of(0);
#pragma unroll
            for (int tile = 0; tile < held; ++tile) large.add_product(sums[tile], low[tile]);
#pragma unroll
            for (int tile = 0; tile < held; ++tile) {
              large.add_product(sums[tile], high[tile]);
              const auto [real, next_real, imag, next_imag] = sums[tile];
              float2& total = totals[models][tile];
              total = {fmaf(real, real, fmaf(imag, imag, total.x)),
                       fmaf(next_real, next_real, fmaf(next_imag, next_imag, total.y))};
            }
          }
        }
      }
    }
#pragma unroll
    for (int models = 0; models < model_tiles; ++models) {
      BestOffset own = 0;
#pragma unroll
      for (int tile = 0; tile < held; ++tile) {
        const unsigned offset = (first_tile + tile) * side + lane % 4 * 2;
        const float2 total = totals[models][tile];
        own = max(own, max(BestOffset{__float_as_uint(total.x)} << 32 | ~offset,
                           BestOffset{__float_as_uint(total.y)} << 32 | ~(offset + 1)));
      }
      own = max_of_lanes(own, 4);
      const unsigned model = first + models * side + lane / 4;
      if (lane % 4 == 0 && model < count) atomicMax(best + model, own);
    }
  }
}

}  // namespace

// The templates lie as [tile][segment][high, low][offset][point].
OffsetSearch::OffsetSearch(const Framing& shape, const FollowStage& stage)
    : shape_{shape}, segments_{stage.segments}, offsets_{static_cast<int>(stage.offsets.size())} {
  constexpr int half_words = side * points_per_segment;
  const std::vector<float> phasors = templates_of(shape, stage);
  const float gain = point_gain(shape, segments_);
  std::vector<uint4> stored(own_bytes(stage) / sizeof(uint4));
  for (std::size_t offset = 0; offset < stage.offsets.size(); ++offset) {
    for (int point = 0; point < stage.points(); ++point) {
      const float* real = &phasors[template_index(stage, offset, point)];
      const Split phasor{*real / gain, real[templates_per_group] / gain};
      std::uint32_t* word =
          reinterpret_cast<std::uint32_t*>(stored.data()) +
          (offset / side * segments_ + point / points_per_segment) * 2 * half_words +
          offset % side * points_per_segment + point % points_per_segment;
      word[0] = phasor.high;
      word[half_words] = phasor.low;
    }
  }
  templates_ = DeviceBuffer<uint4>{std::span<const uint4>{stored}};
}

std::size_t OffsetSearch::own_bytes(const FollowStage& stage) {
  return sizeof(Split) * Shares{stage.offsets.size()}.tiles() * side * stage.points();
}

void OffsetSearch::run(const float2* frames, FollowList models, BestOffset* best,
                       int multiprocessors, cudaStream_t stream) const {
  const Shares shares(offsets_);
  const std::array kernels{offsets_kernel<1>, offsets_kernel<2>, offsets_kernel<3>,
                           offsets_kernel<most_held>};
  launch(kernels[shares.held - 1], {4U * multiprocessors, threads}, stream, shape_, frames,
         segments_, shares.count, point_gain(shape_, segments_), templates_.data(), models, best);
}

}  // namespace multibeam::kernels::gpu
