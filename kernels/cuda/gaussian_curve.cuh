#pragma once

#include "kernels/cuda/warp.cuh"
#include "kernels/detector_rules.h"
#include "kernels/gaussian_score.h"

namespace multibeam::kernels::gpu {

// One bin's points, divided by their mean, and the weights by distance. A warp owns it.
struct Curve {
  float* values;
  const float* weights;
  const GaussianRule& rule;

  struct Levels {
    float peak, mean;
  };
  struct Scale {
    float mean;
    float highest;  // over the mean
  };

  static std::size_t shared_bytes(const GaussianRule& rule, int threads) {
    return (1 + threads / warp_lanes) * rule.points * sizeof(float);
  }

  // By the whole block.
  __device__ static Curve in_shared_memory(const GaussianRule& rule) {
    float* weights = dynamic_shared<float>();
    for (int distance = threadIdx.x; distance < rule.points; distance += blockDim.x) {
      weights[distance] = gaussian_weight(distance, rule.sigma);
    }
    __syncthreads();
    return {weights + (1 + threadIdx.x / warp_lanes) * rule.points, weights, rule};
  }

  // By the whole warp.
  template <class PointAt>
  __device__ Scale load(const PointAt& point_at) const {
    float total = 0;
    float highest = 0;
    __syncwarp();
    for (int point = threadIdx.x % warp_lanes; point < rule.points; point += warp_lanes) {
      values[point] = point_at(point);
      total += values[point];
      highest = fmaxf(highest, values[point]);
    }
    highest = max_of_lanes(highest);
    const float mean = sum_of_lanes(total) / rule.points;
    for (int point = threadIdx.x % warp_lanes; point < rule.points; point += warp_lanes) {
      values[point] /= mean;
    }
    __syncwarp();
    return {mean, highest / mean};
  }

  __device__ Levels levels_at(int offset) const {
    float baseline = 0, baseline_points = 0, core = 0, core_weight = 0;
    for (int point = 0; point < rule.points; ++point) {
      const int distance = abs(point - offset);
      if (distance > 2 * rule.half_width) {
        baseline += values[point];
        baseline_points += 1;
      } else if (distance <= rule.half_width) {
        core += weights[distance] * values[point];
        core_weight += weights[distance];
      }
    }
    const float mean = baseline / baseline_points;
    return {core / core_weight - mean, mean};
  }

  // By the whole warp: the offset that the highest running sum suggests.
  __device__ int probe_offset() const {
    unsigned long long best = 0;
    for (int last = threadIdx.x % warp_lanes; last < rule.points; last += warp_lanes) {
      float sum = 0;
      for (int point = max(last - rule.half_width + 1, 0); point <= last; ++point) {
        sum += values[point];
      }
      best = max(best, static_cast<unsigned long long>(__float_as_uint(sum)) << 32 |
                           ~static_cast<unsigned>(last));
    }
    const int last = static_cast<int>(~static_cast<unsigned>(max_of_lanes(best)));
    return min(max(last - rule.half_width / 2, rule.edge), rule.points - rule.edge - 1);
  }

  // By the whole warp.
  __device__ float2 chi_squares(int offset, Levels levels) const {
    float2 sums{};
    for (int point = threadIdx.x % warp_lanes; point < rule.points; point += warp_lanes) {
      const float rise = levels.peak / levels.mean * weights[abs(point - offset)];
      const float seen = values[point] / levels.mean - 1;
      const float variance = 2 * sqrtf(fmaxf(rise, 0)) + 1;
      sums.x += (seen - rise) * (seen - rise) / variance;
      sums.y += seen * seen / variance;
    }
    const float scale = static_cast<float>(rule.spectra_per_point) / rule.points;
    return {sum_of_lanes(sums.x) * scale, sum_of_lanes(sums.y) * scale};
  }

  // By the whole warp, a lane to an offset. Where peak / mean reaches `least_ratio`, that lane
  // calls found(offset, levels, {chisqr, null_chisqr}).
  template <class Found>
  __device__ void fit(float least_ratio, const Found& found) const {
    const int lane = threadIdx.x % warp_lanes;
    for (int first = rule.edge; first < rule.points - rule.edge; first += warp_lanes) {
      const Levels own = levels_at(min(first + lane, rule.points - 1));
      const bool fits =
          first + lane < rule.points - rule.edge && own.peak / own.mean >= least_ratio;
      float2 chi{};
      for (unsigned left = __ballot_sync(all_lanes, fits); left != 0; left &= left - 1) {
        const int owner = __ffs(left) - 1;
        const float2 sums = chi_squares(first + owner, {__shfl_sync(all_lanes, own.peak, owner),
                                                        __shfl_sync(all_lanes, own.mean, owner)});
        if (lane == owner) chi = sums;
      }
      if (fits) found(first + lane, own, chi);
    }
  }
};

}  // namespace multibeam::kernels::gpu
