#include "src/voltage/layout/effort.h"

#include <algorithm>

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

void Effort::add(const Effort& other, std::int64_t times) {
  const auto factor = static_cast<double>(times);
  passes += other.passes * times;
  samples += other.samples * factor;
  pass_samples += other.pass_samples * factor;
  fold_adds += other.fold_adds * factor;
}

double Effort::weight() const {
  constexpr double passes_to_prepare = 10;  // conditioning, strong lines and flattening
  constexpr double adds_per_pass = 32;
  return pass_samples + passes_to_prepare * samples + fold_adds / adds_per_pass;
}

Effort effort_of(const engine::Plan& plan) {
  // A window of W points is folded at about 0.4 W periods, each of which reads most of it.
  constexpr double adds_per_squared_width = 0.5;
  Effort effort{.passes = std::ssize(plan.passes),
                .samples = static_cast<double>(plan.shape.samples) * plan.shape.polarizations};
  for (const engine::LengthPlan& length : plan.lengths) {
    effort.pass_samples +=
        effort.samples * static_cast<double>(length.passes.size()) * pass_cost(length);
    const auto folded = std::ranges::count_if(
        length.passes, [&](std::uint32_t pass) { return plan.passes[pass].pulses; });
    const double width = length.windows.width;
    effort.fold_adds += static_cast<double>(folded) * plan.shape.polarizations * length.fft_length *
                        length.windows.count * adds_per_squared_width * width * width;
  }
  return effort;
}

}  // namespace multibeam::voltage
