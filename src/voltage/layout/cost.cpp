#include "src/voltage/layout/cost.h"

#include <algorithm>
#include <cmath>

namespace multibeam::voltage {
namespace {

// Against a pass with a short FFT and spikes alone. The ratios are an H100's, and a CPU's are near.
double pass_cost(const engine::LengthPlan& length) {
  constexpr int longest_short_fft = 16384;
  double cost = length.fft_length <= longest_short_fft ? 1 : 1.7;
  if (length.autocorrelations) cost += 1.3;
  if (length.gaussians) cost += 0.65;
  if (length.triplets) cost += 0.85;
  if (length.carriers) cost += 0.4 + 0.02 * (2 * length.carriers->steepest_slope_bins + 1);
  return cost;
}

// In samples through a plain pass, for one polarisation.
double follow_up_cost(const kernels::FollowRule& rule) {
  constexpr double frames_cost = 8;  // for each sample
  constexpr double tap_cost = 5, template_cost = 0.06;
  double cost = frames_cost * rule.shape.frames * rule.shape.hop;
  for (const kernels::FollowStage& stage : rule.stages) {
    cost += stage.expected *
            (tap_cost * rule.shape.frames +
             template_cost * stage.points() * static_cast<double>(stage.offsets.size()));
  }
  return cost;
}

}  // namespace

Cost cost_of(const engine::Plan& plan) {
  // A window of W points is folded at about 0.4 W periods, each of which reads most of it.
  constexpr double adds_per_squared_width = 0.5;
  constexpr double adds_per_pass = 32;
  const auto curvatures = static_cast<double>(plan.curvatures_hz_s2.size());
  double plain_passes = 10;  // for conditioning, strong lines and flattening
  for (const engine::LengthPlan& length : plan.lengths) {
    const auto folded = std::ranges::count_if(
        length.passes, [&](std::uint32_t pass) { return plan.passes[pass].pulses; });
    const double adds = static_cast<double>(folded) * length.fft_length * length.windows.count *
                        adds_per_squared_width * std::pow(length.windows.width, 2);
    plain_passes += (length.carriers ? curvatures : 1) *
                    (static_cast<double>(length.passes.size()) * pass_cost(length) +
                     adds / adds_per_pass / static_cast<double>(plan.shape.samples));
  }
  if (plan.follow_up)
    plain_passes +=
        curvatures * follow_up_cost(plan.follow_up->rule) / static_cast<double>(plan.shape.samples);
  const double samples = static_cast<double>(plan.shape.samples) * plan.shape.polarizations;
  return {std::ssize(plan.passes), samples, samples * plain_passes};
}

}  // namespace multibeam::voltage
