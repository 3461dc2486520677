#include <algorithm>

#include "kernels/cuda/follow_up.h"
#include "kernels/cuda/launch.cuh"

namespace multibeam::kernels::gpu {
namespace {

constexpr int threads = 256;

// A lane's memory. Each list has room for every stripe.
struct Work {
  Work(const FollowRule& rule, std::size_t blocks, const std::byte* memory)
      : frame_values{blocks * rule.shape.polarizations * rule.shape.frames * rule.shape.channels()},
        frames{reinterpret_cast<float2*>(const_cast<std::byte*>(memory))},
        lists{reinterpret_cast<Followed*>(frames + frame_values),
              lists[0] + blocks * rule.stripes()},
        best{reinterpret_cast<BestOffset*>(lists[1] + blocks * rule.stripes())} {}

  std::size_t frame_values;
  float2* frames;
  Followed* lists[2];  // the first is also the FFT's work area
  BestOffset* best;
};

__global__ void taper_kernel(Framing shape, int blocks, const float2* __restrict__ samples,
                             float2* frames) {
  const std::size_t index = thread_in_grid();
  const int place = index & (shape.channels() - 1);
  const int frame = index >> (__ffs(shape.channels()) - 1);
  if (frame >= shape.frames * shape.polarizations * blocks) return;
  const int count = shape.frames * shape.hop;
  const int sample = shape.first_sample(frame % shape.frames) + place;
  const float2 value =
      sample >= 0 && sample < count
          ? samples[static_cast<std::size_t>(frame / shape.frames) * count + sample]
          : float2{};
  const float window = 0.5F - 0.5F * cospif(static_cast<float>(place) / shape.hop);
  frames[index] = {window * value.x, window * value.y};
}

// A row of thread blocks owns the stripes of one block.
__global__ void gather_kernel(const Seed* seeds, std::size_t stripes, const double* pass_drifts,
                              int fft_length, int stripe_bits, Framing shape, FollowList list,
                              BestOffset* best) {
  const std::size_t stripe = thread_in_grid();
  if (stripe >= stripes) return;
  best[blockIdx.y * stripes + stripe] = 0;
  const Seed seed = seeds[blockIdx.y * stripes + stripe];
  if (seed == 0) return;
  const std::size_t bin = stripe << stripe_bits;
  list.items[atomicAdd(list.count, 1U)] = {
      model_of(seed, bin & (fft_length - 1), pass_drifts[bin / fft_length], fft_length, shape),
      __uint_as_float(seed >> 32), 0, blockIdx.y};
}

__global__ void advance_kernel(FollowList from, BestOffset* best, const PhaseModel* offsets,
                               float threshold, FollowList to) {
  for (std::size_t index = thread_in_grid(); index < *from.count; index += gridDim.x * threads) {
    const BestOffset own = best[index];
    best[index] = 0;
    const float sum = __uint_as_float(own >> 32);
    if (!(sum > threshold)) continue;
    const Followed& earlier = from.items[index];
    to.items[atomicAdd(to.count, 1U)] = {earlier.model + offsets[~static_cast<unsigned>(own)],
                                         earlier.first_power, sum, earlier.block};
  }
}

}  // namespace

Follower::Follower(const FollowRule& rule, int blocks, const DeviceLimits& limits)
    : rule_{rule},
      blocks_{blocks},
      multiprocessors_{limits.multiprocessors},
      fft_{rule.shape.channels(),
           std::int64_t{rule.shape.frames} * rule.shape.polarizations * blocks},
      seeds_{blocks * rule.stripes()},
      pass_drifts_{std::span{rule.pass_drifts}},
      counts_{rule.stages.size() + 1} {
  for (const FollowStage& stage : rule.stages) {
    stages_.push_back({{rule.shape, stage}, DeviceBuffer<PhaseModel>{std::span{stage.offsets}}});
  }
}

std::size_t Follower::own_bytes(const FollowRule& rule, int blocks) {
  std::size_t bytes =
      blocks * rule.stripes() * sizeof(Seed) + rule.pass_drifts.size() * sizeof(double);
  for (const FollowStage& stage : rule.stages) {
    bytes += OffsetSearch::own_bytes(stage) + sizeof(PhaseModel) * stage.offsets.size();
  }
  return bytes;
}

std::size_t Follower::work_bytes() const {
  return Work(rule_, blocks_, nullptr).frame_values * sizeof(float2) +
         std::max(fft_.work_bytes(), seeds_.size() * (2 * sizeof(Followed) + sizeof(BestOffset)));
}

void Follower::run(const float2* samples, std::byte* memory, cudaStream_t stream) const {
  const Framing& shape = rule_.shape;
  const Work work(rule_, blocks_, memory);
  const auto list = [&](std::size_t stage) {
    return FollowList{work.lists[stage % 2], counts_.data() + stage};
  };
  launch(taper_kernel, {blocks_for(work.frame_values, threads), threads}, stream, shape, blocks_,
         samples, work.frames);
  fft_.run(work.frames, CUFFT_FORWARD, work.lists[0], stream);
  clear(counts_.data(), counts_.size(), stream);
  launch(gather_kernel, {dim3(blocks_for(rule_.stripes(), threads), blocks_), threads}, stream,
         seeds_.data(), rule_.stripes(), pass_drifts_.data(), rule_.fft_length,
         rule_.seeds.stripe_bits, shape, list(0), work.best);
  for (std::size_t index = 0; index < stages_.size(); ++index) {
    const FollowStage& stage = rule_.stages[index];
    stages_[index].search.run(work.frames, list(index), work.best, multiprocessors_, stream);
    launch(advance_kernel, {static_cast<unsigned>(multiprocessors_), threads}, stream, list(index),
           work.best, stages_[index].offsets.data(), stage.threshold, list(index + 1));
  }
  copy(counts_.data() + stages_.size(), 1, found_.data(), stream);
}

std::vector<Followed> Follower::fetch(const std::byte* memory, cudaStream_t stream) const {
  check(cudaStreamSynchronize(stream), "following carriers");
  std::vector<Followed> found(*found_.data());
  if (found.empty()) return found;
  copy(Work(rule_, blocks_, memory).lists[stages_.size() % 2], found.size(), found.data(), stream);
  check(cudaStreamSynchronize(stream), "returning its results");
  return found;
}

}  // namespace multibeam::kernels::gpu
