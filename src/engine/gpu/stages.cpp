#include "src/engine/gpu/stages.h"

#include <algorithm>

#include "src/device/survey.h"
#include "src/engine/gpu/backlog.h"
#include "src/engine/gpu/hit_store.h"

namespace multibeam::engine {
namespace {

namespace gpu = kernels::gpu;

constexpr std::size_t usual_lanes = 2;  // a third gains nothing on an H100
// For the batches of all engines on a card. With CUDA's own, a search stays under 2 GiB.
constexpr std::size_t card_batch_bytes = 960 << 20;
constexpr std::size_t values_that_fill_a_card = 1 << 21;

}  // namespace

std::size_t block_values(const Plan& plan) { return plan.shape.samples * plan.shape.polarizations; }

// The chain has one lane, with the memory of all.
std::size_t usual_lanes_of(const GpuOptions& options) { return options.fused ? usual_lanes : 1; }

std::size_t usual_lane_bytes(const GpuOptions& options) {
  return card_batch_bytes / std::max(options.engines_on_card, 1) / usual_lanes_of(options);
}

std::size_t rough_values(const Plan& plan) {
  const auto is_screened = [&](const LengthPlan& length) {
    return LengthScreen::suits(plan, length);
  };
  return std::ranges::any_of(plan.lengths, is_screened) ? block_values(plan) : 0;
}

bool fits_gaussians(const Plan& plan) {
  return std::ranges::any_of(plan.lengths,
                             [](const LengthPlan& length) { return length.gaussians.has_value(); });
}

bool is_one_round(const Plan& plan) {
  return plan.passes.size() <= first_round_passes && rough_values(plan) == 0 &&
         !fits_gaussians(plan);
}

int blocks_together(const Plan& plan, const GpuOptions& options) {
  const auto is_simple = [](const LengthPlan& length) {
    return !length.pulses && length.fft_length <= gpu::fused_lags_length;
  };
  if (!options.batches_blocks || !options.fused || !is_one_round(plan) ||
      !std::ranges::all_of(plan.lengths, is_simple)) {
    return 1;
  }
  return static_cast<int>(std::clamp<std::size_t>(values_that_fill_a_card / block_values(plan), 1,
                                                  HitStore::most_blocks));
}

std::size_t fixed_bytes(const Plan& plan, int blocks) {
  std::size_t bytes =
      blocks * (block_values(plan) * sizeof(float2) + plan.passes.size() * sizeof(gpu::BatchPass)) +
      rough_values(plan) * sizeof(gpu::HalfPair) + list_count * sizeof(std::uint32_t) +
      HitStore::usual_bytes();
  for (const LengthPlan& length : plan.lengths) {
    if (LengthScreen::suits(plan, length)) bytes += LengthScreen::own_bytes(plan, length);
  }
  if (plan.follow_up) bytes += gpu::Follower::own_bytes(plan.follow_up->rule, blocks);
  return bytes;
}

Stages::Stages(const Plan& plan, const GpuOptions& options, std::size_t room_bytes)
    : blocks{blocks_together(plan, options)},
      flattener{blocks * block_values(plan), plan.flatten_chunk, plan.flatten_boxcar},
      lane_bytes{flattener.work_bytes()} {
  const LengthSearch::Config config{options.fused, blocks, room_bytes,
                                    gpu::DeviceLimits::query(options.shared_memory_bytes)};
  for (const LengthPlan& length : plan.lengths) {
    lane_bytes = std::max(lane_bytes, lengths.emplace_back(plan, length, config).memory_bytes());
  }
  if (!plan.follow_up) return;
  lane_bytes = std::max(lane_bytes,
                        follower.emplace(plan.follow_up->rule, blocks, config.limits).work_bytes());
}

GpuMemoryNeed gpu_memory_need(const Plan& plan, const GpuOptions& options) {
  device::select_gpu(options.device);
  const std::size_t least_lane = Stages{plan, options, 0}.lane_bytes;
  const std::size_t usual_lane = Stages{plan, options, usual_lane_bytes(options)}.lane_bytes;
  const int blocks = blocks_together(plan, options);
  const std::size_t fixed = fixed_bytes(plan, blocks);
  return {fixed + std::max(least_lane, least_lane_bytes),
          fixed + usual_lanes_of(options) * std::max(usual_lane, least_lane_bytes),
          static_cast<std::size_t>(blocks), is_one_round(plan) ? 0 : Backlog::most_bytes};
}

}  // namespace multibeam::engine
