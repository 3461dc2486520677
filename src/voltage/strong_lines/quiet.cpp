#include "src/voltage/strong_lines/quiet.h"

#include <algorithm>
#include <cmath>

#include "kernels/median.h"
#include "src/voltage/strong_lines/broadband.h"
#include "src/voltage/strong_lines/passband.h"

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Waterfall;

// The cleaner measures the noise from fewer cells, and may find it a quarter lower.
bool has_high_cell(const kernels::Outline& outline, std::span<const float> noise, double level) {
  constexpr std::size_t groups = Waterfall::scale_bins / Waterfall::mean_bins;
  for (std::size_t group = 0; group < noise.size(); ++group) {
    if (!(outline.highest[group / groups] < 0.7 * level * noise[group])) return true;
  }
  return false;
}

// To the cleaner, a frame is loud if half of its bins have twice their usual power. That takes over
// twice as much as this allows between any two frames.
bool has_uneven_frames(std::span<const float> frame_means, std::span<const float> noise) {
  const float low_noise = kernels::quantile_of(std::vector(noise.begin(), noise.end()), 1 / 3.0);
  const auto [least, most] = std::ranges::minmax(frame_means);
  const auto bins = static_cast<float>(noise.size() * Waterfall::mean_bins);
  const float by_chance = 7 * std::sqrt(static_cast<float>(Spectrogram::lobe_bins) / bins);
  return most - least > std::max(0.2F, by_chance) * low_noise;
}

}  // namespace

bool is_quiet(const kernels::Outline& outline, const CleanerRules& rules) {
  constexpr double margin = 0.8;
  const std::vector<float> noise = running_medians(outline.means);
  const auto boxcar = static_cast<int>(rules.boxcar_share * static_cast<double>(noise.size()));
  const int frames = 2 * static_cast<int>(outline.frame_means.size()) + 3;
  return !has_high_cell(outline, noise, rules.strong_level) &&
         !has_uneven_frames(outline.frame_means, noise) &&
         burstiness(outline.mean_magnitude) < margin &&
         worst_flattening(noise, boxcar) - 1 < margin * tolerated_excess(frames);
}

}  // namespace multibeam::voltage::strong_lines
