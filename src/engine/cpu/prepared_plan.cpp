#include "src/engine/cpu/prepared_plan.h"

#include <algorithm>
#include <numeric>

namespace multibeam::engine::cpu {
namespace {

using kernels::cpu::Fft;
using kernels::cpu::FftEffort;
using kernels::cpu::FftShape;

constexpr int step_samples = 1024;

// From here on, a spectrum and a copy of it no longer share the second cache.
constexpr int shortest_in_place = 1 << 16;

// A long length is measured if its transforms in one block take about as long as measuring does.
// A shorter one takes a fraction of a second to measure, which a run of small blocks soon repays.
FftEffort effort_for(const LengthPlan& length) {
  constexpr int shortest = 1 << 12;  // FFTW's estimate is nearly as good below this
  constexpr int longest_cheap = 1 << 14;
  constexpr int longest = 1 << 17;  // and takes many seconds to better above this
  constexpr std::size_t fewest_passes = 20;
  constexpr std::size_t fewest_long_transforms = 3000;
  const std::size_t passes = length.passes.size();
  const bool pays =
      length.fft_length <= longest_cheap
          ? length.fft_length >= shortest && passes >= fewest_passes
          : length.fft_length <= longest && passes * length.spectra >= fewest_long_transforms;
  return pays ? FftEffort::measure : FftEffort::estimate;
}

}  // namespace

FftShape step_shape(const LengthPlan& length) {
  return {.length = length.fft_length,
          .batch = std::gcd(std::max(step_samples / length.fft_length, 1), length.spectra),
          .in_place = length.fft_length >= shortest_in_place,
          .effort = effort_for(length)};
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
    const FftShape shape = step_shape(length);
    prepared.step_fft = fft_for(shape);
    if (length.autocorrelations) {
      prepared.autocorrelation_fft = fft_for({.length = shape.length / 2, .effort = shape.effort});
    }
    if (length.carriers) prepared.carrier_tracks.emplace(*length.carriers, length.fft_length);
  }
}

}  // namespace multibeam::engine::cpu
