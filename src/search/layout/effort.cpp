#include "src/search/layout/effort.h"

#include <algorithm>
#include <cmath>

namespace multibeam::search {

void Effort::add(const Effort& other, std::int64_t times) {
  const auto factor = static_cast<double>(times);
  passes += other.passes * times;
  samples += other.samples * factor;
  transformed_samples += other.transformed_samples * factor;
  fold_adds += other.fold_adds * factor;
  track_adds += other.track_adds * factor;
}

double Effort::weight() const {
  constexpr double passes_to_prepare = 10;  // conditioning, strong lines and flattening
  constexpr double adds_per_pass = 20;
  return transformed_samples + passes_to_prepare * samples +
         (fold_adds + track_adds) / adds_per_pass;
}

Effort effort_of(const engine::Plan& plan) {
  // A window of W points is folded at about 0.4 W periods, each of which reads most of it.
  constexpr double adds_per_squared_width = 0.5;
  Effort effort{.passes = std::ssize(plan.passes),
                .samples = static_cast<double>(plan.shape.samples) * plan.shape.polarizations};
  effort.transformed_samples = effort.samples * static_cast<double>(effort.passes);
  for (const engine::LengthPlan& length : plan.lengths) {
    const auto folded = std::ranges::count_if(
        length.passes, [&](std::uint32_t pass) { return plan.passes[pass].pulses; });
    const double width = length.windows.width;
    effort.fold_adds += static_cast<double>(folded) * plan.shape.polarizations * length.fft_length *
                        length.windows.count * adds_per_squared_width * width * width;
    if (length.carriers) {
      effort.track_adds += static_cast<double>(length.passes.size()) * effort.samples *
                           std::sqrt(2.0 * length.carriers->steepest_slope_bins + 1);
    }
  }
  return effort;
}

}  // namespace multibeam::search
