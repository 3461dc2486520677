#include "src/engine/cpu/prepared_plan.h"

#include <algorithm>
#include <numeric>

namespace multibeam::engine::cpu {
namespace {

using kernels::cpu::Fft;
using kernels::cpu::FftEffort;
using kernels::cpu::FftShape;

constexpr int step_samples = 1024;

// Measuring takes about as long as a few thousand transforms, once for each user.
FftEffort effort_for(const Plan& plan, const LengthPlan& length) {
  constexpr int longest_measured = 1 << 17;
  constexpr double fewest_steps = 4000;
  const double steps = static_cast<double>(length.passes.size()) *
                       static_cast<double>(plan.shape.samples) /
                       std::max(length.fft_length, 16 * step_samples);
  return length.fft_length <= longest_measured && steps >= fewest_steps ? FftEffort::measure
                                                                        : FftEffort::estimate;
}

}  // namespace

FftShape step_shape(const Plan& plan, const LengthPlan& length) {
  return {.length = length.fft_length,
          .batch = std::gcd(std::max(step_samples / length.fft_length, 1), length.spectra),
          .effort = effort_for(plan, length)};
}

PreparedPlan::PreparedPlan(std::shared_ptr<const Plan> new_plan, const PreparedPlan* earlier)
    : plan{std::move(new_plan)} {
  std::vector<SharedFft> known = earlier != nullptr ? earlier->all_ffts : std::vector<SharedFft>{};
  const auto fft_for = [&](const FftShape& shape) {
    auto fft = std::ranges::find(known, shape, [](const SharedFft& one) { return one->shape(); });
    if (fft == known.end()) fft = known.insert(fft, std::make_shared<const Fft>(shape));
    return all_ffts.emplace_back(*fft);
  };
  flatten_fft = fft_for({.length = plan->flatten_chunk});
  for (const LengthPlan& length : plan->lengths) {
    Length& prepared = lengths.emplace_back();
    const FftShape shape = step_shape(*plan, length);
    prepared.step_fft = fft_for(shape);
    if (length.autocorrelations) {
      prepared.autocorrelation_fft = fft_for({.length = shape.length / 2, .effort = shape.effort});
    }
    if (length.carriers) prepared.carrier_tracks.emplace(*length.carriers, length.fft_length);
  }
}

}  // namespace multibeam::engine::cpu
