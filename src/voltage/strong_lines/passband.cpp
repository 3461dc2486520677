#include "src/voltage/strong_lines/passband.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/median.h"
#include "kernels/waterfall.h"

namespace multibeam::voltage::strong_lines {

std::vector<float> running_medians(std::span<const float> means) {
  const int groups = static_cast<int>(means.size());
  std::vector<float> medians(means.begin(), means.end());
  if (groups < 9) std::ranges::fill(medians, float{kernels::median_of(medians)});
  for (int group = 0; groups >= 9 && group < groups; ++group) {
    medians[group] = kernels::median_of_nine(&means[std::clamp(group - 4, 0, groups - 9)]);
  }
  return medians;
}

std::vector<float> passband_of(std::span<const float> all_means) {
  constexpr int group_bins = kernels::Waterfall::mean_bins;
  std::vector<double> middles;
  std::vector<float> means;
  for (int group = 0; group < std::ssize(all_means); ++group) {
    if (all_means[group] < 0) continue;
    middles.push_back(group * group_bins + (group_bins - 1) / 2.0);
    means.push_back(all_means[group]);
  }
  if (means.empty()) return {};

  const int groups = static_cast<int>(means.size());
  const std::vector<float> medians = running_medians(means);
  std::vector<float> levels(all_means.size() * group_bins);
  int below = 0;
  for (std::size_t bin = 0; bin < levels.size(); ++bin) {
    const auto place = static_cast<double>(bin);
    if (below + 1 < groups && middles[below + 1] <= place) ++below;
    const int above = std::min(below + 1, groups - 1);
    const double along = (place - middles[below]) / std::max(middles[above] - middles[below], 1.0);
    levels[bin] =
        std::lerp(medians[below], medians[above], static_cast<float>(std::clamp(along, 0.0, 1.0)));
  }
  return levels;
}

double worst_flattening(std::span<const float> noise, int boxcar_bins) {
  const int bins = static_cast<int>(noise.size());
  const int width = std::clamp(boxcar_bins, 1, bins);
  std::vector<double> running(bins + 1);
  std::inclusive_scan(noise.begin(), noise.end(), running.begin() + 1, std::plus{}, 0.0);
  // What lies this far down is lost in the rounding of the running sum.
  const double least_sum = running.back() * 1e-13;
  double worst = 0;
  for (int bin = 0; bin < bins; ++bin) {
    const int first = std::clamp(bin - width / 2, 0, bins - width);
    const double sum = std::max(running[first + width] - running[first], least_sum);
    worst = std::max(worst, noise[bin] * width / sum);
  }
  return worst;
}

// A level rests on some 36 bins of every other frame, and chance alone must not call for levelling.
double tolerated_excess(int frames) {
  const double scatter = 1.5 / std::sqrt(18.0 * frames);
  return std::max(0.25, 7 * scatter);
}

}  // namespace multibeam::voltage::strong_lines
