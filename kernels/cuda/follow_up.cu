#include <algorithm>

#include "kernels/cuda/complex.cuh"
#include "kernels/cuda/follow_up.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;
// Models that share each load of the templates. With a segment's points, they fill a block.
constexpr int tile = threads / points_per_segment;
constexpr int groups_per_block = threads / templates_per_group;
static_assert(templates_per_group == warp_lanes);

// A model's best sum so far, above the complement of its template, so that the first of equals
// wins.
using Best = unsigned long long;

struct List {
  Followed* items;
  std::uint32_t* count;
};

// A lane's memory. Each list has room for every stripe.
struct Work {
  Work(const FollowRule& rule, const std::byte* memory)
      : frame_values{static_cast<std::size_t>(rule.shape.polarizations) * rule.shape.frames *
                     rule.shape.channels()},
        frames{reinterpret_cast<float2*>(const_cast<std::byte*>(memory))},
        lists{reinterpret_cast<Followed*>(frames + frame_values), lists[0] + rule.stripes()},
        best{reinterpret_cast<Best*>(lists[1] + rule.stripes())} {}

  std::size_t frame_values;
  float2* frames;
  Followed* lists[2];  // the first is also the FFT's work area
  Best* best;
};

__global__ void taper_kernel(Framing shape, const float2* __restrict__ samples, float2* frames) {
  const std::size_t index = thread_in_grid();
  const int place = index & (shape.channels() - 1);
  const int frame = index / shape.channels();
  if (frame >= shape.frames * shape.polarizations) return;
  const int count = shape.frames * shape.hop;
  const int sample = shape.first_sample(frame % shape.frames) + place;
  const float2 value =
      sample >= 0 && sample < count
          ? samples[static_cast<std::size_t>(frame / shape.frames) * count + sample]
          : float2{};
  const float window = 0.5F - 0.5F * cospif(static_cast<float>(place) / shape.hop);
  frames[index] = {window * value.x, window * value.y};
}

__global__ void gather_kernel(const Seed* seeds, std::size_t stripes, const double* pass_drifts,
                              int fft_length, int stripe_bits, Framing shape, List list,
                              Best* best) {
  const std::size_t stripe = thread_in_grid();
  if (stripe >= stripes) return;
  best[stripe] = 0;
  const Seed seed = seeds[stripe];
  if (seed == 0) return;
  const std::size_t bin = stripe << stripe_bits;
  list.items[atomicAdd(list.count, 1U)] = {
      model_of(seed, bin & (fft_length - 1), pass_drifts[bin / fft_length], fft_length, shape),
      __uint_as_float(seed >> 32)};
}

__device__ float2 extract(const Framing& shape, const float2* frames, const PhaseModel& model,
                          int point, int points) {
  float2 sum{};
  const int end = shape.first_frame(point + 1, points);
#pragma unroll 2
  for (int frame = shape.first_frame(point, points); frame < end; ++frame) {
    const Tap tap = tap_of(model, shape.time_of(frame), shape.channels());
    const float2 value =
        times(__ldg(frames + static_cast<std::size_t>(frame) * shape.channels() + tap.channel),
              phasor(-two_pi * tap.turns));
    sum = {fmaf(tap.weight, value.x, sum.x), fmaf(tap.weight, value.y, sum.y)};
  }
  return sum;
}

// A block owns a tile of models and up to 256 templates. For each segment, a thread first fetches
// one point of one model, and then sums all the models' points against its own template.
__global__ void __launch_bounds__(threads, 3)
    stage_kernel(Framing shape, const float2* frames, int segments, int groups,
                 const float* __restrict__ templates, List list, Best* best) {
  __shared__ float4 shared[2][points_per_segment][tile / 2];
  const int points = segments * points_per_segment;
  const int chunks = (groups - 1) / groups_per_block + 1;
  const unsigned count = *list.count;
  for (unsigned task = blockIdx.x; task / chunks * tile < count; task += gridDim.x) {
    const unsigned first = task / chunks * tile;
    const int group = task % chunks * groups_per_block + threadIdx.x / warp_lanes;
    const PhaseModel model = list.items[min(first + threadIdx.x % tile, count - 1)].model;
    const auto fetch = [&](int step) {
      const std::size_t polarization = step / segments;
      return extract(shape, frames + polarization * shape.frames * shape.channels(), model,
                     step % segments * points_per_segment + threadIdx.x / tile, points);
    };
    float totals[tile] = {};
    const int steps = segments * shape.polarizations;
    __syncthreads();
    for (int step = 0; step < steps; ++step) {
      reinterpret_cast<float2*>(shared[step % 2])[threadIdx.x] = fetch(step);
      __syncthreads();
      if (group >= groups) continue;
      const float* phasors =
          templates + threadIdx.x % warp_lanes +
          (static_cast<std::size_t>(group) * points + step % segments * points_per_segment) * 2 *
              warp_lanes;
      float2 sums[tile] = {};
#pragma unroll 4
      for (int point = 0; point < points_per_segment; ++point, phasors += 2 * warp_lanes) {
        const float2 turn{__ldg(phasors), __ldg(phasors + warp_lanes)};
        const auto add = [turn](float2& sum, float re, float im) {
          sum = {fmaf(re, turn.x, fmaf(-im, turn.y, sum.x)),
                 fmaf(re, turn.y, fmaf(im, turn.x, sum.y))};
        };
#pragma unroll
        for (int i = 0; i < tile; i += 2) {
          const float4 two = shared[step % 2][point][i / 2];
          add(sums[i], two.x, two.y);
          add(sums[i + 1], two.z, two.w);
        }
      }
#pragma unroll
      for (int i = 0; i < tile; ++i) totals[i] += power_of(sums[i]);
    }
    if (group >= groups) continue;
#pragma unroll
    for (int i = 0; i < tile; ++i) {
      Best own =
          Best{__float_as_uint(totals[i])} << 32 | ~(group * warp_lanes + threadIdx.x % warp_lanes);
      for (int apart = 1; apart < warp_lanes; apart *= 2) {
        own = max(own, __shfl_xor_sync(all_lanes, own, apart));
      }
      if (threadIdx.x % warp_lanes == 0 && first + i < count) atomicMax(best + first + i, own);
    }
  }
}

__global__ void advance_kernel(List from, Best* best, const PhaseModel* offsets, float threshold,
                               List to) {
  for (std::size_t index = thread_in_grid(); index < *from.count; index += gridDim.x * threads) {
    const Best own = best[index];
    best[index] = 0;
    const float sum = __uint_as_float(own >> 32);
    if (!(sum > threshold)) continue;
    const Followed& earlier = from.items[index];
    to.items[atomicAdd(to.count, 1U)] = {earlier.model + offsets[~static_cast<unsigned>(own)],
                                         earlier.first_power, sum};
  }
}

}  // namespace

Follower::Follower(const FollowRule& rule, const DeviceLimits& limits)
    : rule_{rule},
      multiprocessors_{limits.multiprocessors},
      fft_{rule.shape.channels(), std::int64_t{rule.shape.frames} * rule.shape.polarizations},
      seeds_{rule.stripes()},
      pass_drifts_{std::span{rule.pass_drifts}},
      counts_{rule.stages.size() + 1} {
  for (const FollowStage& stage : rule.stages) {
    const std::vector<float> templates = templates_of(rule.shape, stage);
    stages_.push_back({DeviceBuffer<float>{std::span{templates}},
                       DeviceBuffer<PhaseModel>{std::span{stage.offsets}}});
  }
}

std::size_t Follower::own_bytes(const FollowRule& rule) {
  std::size_t bytes = rule.stripes() * sizeof(Seed) + rule.pass_drifts.size() * sizeof(double);
  for (const FollowStage& stage : rule.stages) {
    bytes += (stage.points() * sizeof(float2) + sizeof(PhaseModel)) * stage.groups() *
             templates_per_group;
  }
  return bytes;
}

std::size_t Follower::work_bytes() const {
  return Work{rule_, nullptr}.frame_values * sizeof(float2) +
         std::max(fft_.work_bytes(), rule_.stripes() * (2 * sizeof(Followed) + sizeof(Best)));
}

void Follower::run(const float2* samples, std::byte* memory, cudaStream_t stream) const {
  const Framing& shape = rule_.shape;
  const Work work{rule_, memory};
  const auto list = [&](std::size_t stage) {
    return List{work.lists[stage % 2], counts_.data() + stage};
  };
  launch(taper_kernel, {blocks_for(work.frame_values, threads), threads}, stream, shape, samples,
         work.frames);
  fft_.run(work.frames, CUFFT_FORWARD, work.lists[0], stream);
  clear(counts_.data(), counts_.size(), stream);
  launch(gather_kernel, {blocks_for(seeds_.size(), threads), threads}, stream, seeds_.data(),
         seeds_.size(), pass_drifts_.data(), rule_.fft_length, rule_.seeds.stripe_bits, shape,
         list(0), work.best);
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const FollowStage& stage = rule_.stages[index];
    launch(stage_kernel, {6U * multiprocessors_, threads}, stream, shape, work.frames,
           stage.segments, stage.groups(), stages_[index].templates.data(), list(index), work.best);
    launch(advance_kernel, {static_cast<unsigned>(multiprocessors_), threads}, stream, list(index),
           work.best, stages_[index].offsets.data(), stage.threshold, list(index + 1));
  }
  copy(counts_.data() + stages_.size(), 1, found_.data(), stream);
}

std::vector<Followed> Follower::fetch(const std::byte* memory, cudaStream_t stream) const {
  check(cudaStreamSynchronize(stream), "following carriers");
  std::vector<Followed> found(*found_.data());
  if (found.empty()) return found;
  copy(Work{rule_, memory}.lists[stages_.size() % 2], found.size(), found.data(), stream);
  check(cudaStreamSynchronize(stream), "returning its results");
  return found;
}

}  // namespace multibeam::kernels::gpu
