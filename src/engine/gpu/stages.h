#pragma once

// What a GPU engine builds for a plan, and the memory that it takes.

#include <deque>
#include <optional>

#include "kernels/cuda/flatten.h"
#include "kernels/cuda/follow_up.h"
#include "src/engine/engine.h"
#include "src/engine/gpu/length_search.h"

namespace multibeam::engine {

inline constexpr std::size_t least_lane_bytes = 1 << 20;
inline constexpr std::size_t first_round_passes = 512;
inline constexpr std::size_t most_round_passes = 32768;
// The one more is a screen's.
inline constexpr std::size_t lists_per_pass = LengthSearch::lists_per_batch + 1;
inline constexpr std::size_t list_count = most_round_passes * lists_per_pass;

// With batches that fit a lane of `room_bytes` if a single pass does.
struct Stages {
  Stages(const Plan& plan, const GpuOptions& options, std::size_t room_bytes);

  int blocks;
  kernels::gpu::Flattener flattener;
  std::deque<LengthSearch> lengths;
  std::optional<kernels::gpu::Follower> follower;
  std::size_t lane_bytes;
};

std::size_t block_values(const Plan& plan);
std::size_t rough_values(const Plan& plan);  // in half precision, for the screens
bool fits_gaussians(const Plan& plan);
// Then the host decides nothing between a block's first kernel and its last.
bool is_one_round(const Plan& plan);
// It does not depend on the memory, since cuFFT may round differently for another number.
int blocks_together(const Plan& plan, const GpuOptions& options);

std::size_t usual_lanes_of(const GpuOptions& options);
std::size_t usual_lane_bytes(const GpuOptions& options);
// All that an engine holds beside its lanes.
std::size_t fixed_bytes(const Plan& plan, int blocks);

}  // namespace multibeam::engine
