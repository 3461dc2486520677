#include "src/voltage/layout/effort.h"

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
  if (length.carriers) cost += 0.4 + 0.04 * (2 * length.carriers->steepest_slope_bins + 1);
  return cost;
}

}  // namespace

Effort effort_of(const engine::Plan& plan) {
  // A window of W points is folded at about 0.4 W periods, each of which reads most of it.
  constexpr double adds_per_squared_width = 0.5;
  constexpr double adds_per_pass = 32;
  double plain_passes = 10;  // for conditioning, strong lines and flattening
  for (const engine::LengthPlan& length : plan.lengths) {
    const auto folded = std::ranges::count_if(
        length.passes, [&](std::uint32_t pass) { return plan.passes[pass].pulses; });
    const double adds = static_cast<double>(folded) * length.fft_length * length.windows.count *
                        adds_per_squared_width * std::pow(length.windows.width, 2);
    plain_passes += static_cast<double>(length.passes.size()) * pass_cost(length) +
                    adds / adds_per_pass / static_cast<double>(plan.shape.samples);
  }
  const double samples = static_cast<double>(plan.shape.samples) * plan.shape.polarizations;
  return {std::ssize(plan.passes), samples, samples * plain_passes};
}

}  // namespace multibeam::voltage
