#include "kernels/cpu/peaks.h"

#include <algorithm>

namespace multibeam::kernels::cpu {

void find_peaks(Detector detector, const PeakRule& rule, std::span<const float> values,
                SumMax total, int length, int spectrum, HitSink& sink) {
  if (!(total.sum > 0)) return;
  const double per_mean = length / static_cast<double>(total.sum);
  const auto in_means = [&](float value) { return static_cast<float>(value * per_mean); };
  const bool reported = in_means(total.max) > rule.threshold;
  if (!reported && !(in_means(total.max) > sink.score_to_beat(detector))) return;

  const auto add = [&](std::size_t bin) {
    const float power = in_means(values[bin]);
    sink.add({.detector = detector,
              .reported = reported,
              .bin = static_cast<std::uint32_t>(bin),
              .place = static_cast<std::uint32_t>(spectrum),
              .power = power,
              .score = power});
  };
  if (!reported || !rule.every_peak) {
    add(std::max_element(values.begin() + rule.first_bin, values.end()) - values.begin());
    return;
  }
  const std::size_t size = values.size();
  for (std::size_t bin = rule.first_bin; bin < size; ++bin) {
    if (in_means(values[bin]) > rule.threshold && values[bin] > values[(bin + size - 1) % size] &&
        values[bin] >= values[(bin + 1) % size]) {
      add(bin);
    }
  }
}

}  // namespace multibeam::kernels::cpu
