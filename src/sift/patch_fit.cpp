#include "src/sift/patch_fit.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>

#include "kernels/median.h"
#include "src/cutout/power_patch.h"
#include "src/cutout/track_patches.h"
#include "src/statistics/gamma.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

using cutout::columns_per_bin;
using cutout::Spectrogram;

constexpr int parts = 3;  // of the time; a line that lasts is in each
constexpr int fewest_rows = 2 * parts;

// In columns from the middle one, over a time that runs from -1 to 1.
struct Shape {
  double offset = 0;
  double slope = 0;
  double sag = 0;
};

struct Sum {
  double mean = 0;  // NaN if a part has no data
  double least_part = 0;
};

Sum sum_along(const Spectrogram& patch, const Shape& shape, float highest) {
  std::array<double, parts> sums{}, counts{};
  for (int row = 0; row < patch.rows; ++row) {
    const double time = (2.0 * row + 1) / patch.rows - 1;
    const auto column =
        static_cast<int>(patch.columns / 2 + std::lround(shape.offset + shape.slope * time +
                                                         shape.sag * (time * time - 1.0 / 3)));
    if (column < 0 || column >= patch.columns || std::isnan(patch.at(row, column))) continue;
    sums[row * parts / patch.rows] += std::min(patch.at(row, column), highest);
    ++counts[row * parts / patch.rows];
  }
  Sum sum{.least_part = HUGE_VAL};
  for (int part = 0; part < parts; ++part) {
    sum.mean += sums[part] / counts[part] / parts;
    sum.least_part = std::min(sum.least_part, sums[part] / counts[part]);
  }
  return sum;
}

// Of the sums along parallel tracks, which cross whatever the middle one crosses.
cutout::PixelNoise noise_of_sums(const Spectrogram& patch, float highest) {
  constexpr double deviations_per_spread = 1.4826;
  std::vector<double> means;
  for (int offset = -patch.columns / 2; offset <= patch.columns / 2; ++offset) {
    const double mean = sum_along(patch, {.offset = static_cast<double>(offset)}, highest).mean;
    if (!std::isnan(mean)) means.push_back(mean);
  }
  if (means.empty()) return {};
  const double median = kernels::median_of(means);
  for (double& mean : means) mean = std::abs(mean - median);
  return {median, deviations_per_spread * kernels::median_of(means)};
}

double column_hz(const Spectrogram& patch) { return patch.frequency_hz.width() / patch.columns; }

}  // namespace

std::optional<Parabola> fit_parabola(const Spectrogram& patch) {
  constexpr int reach = 3 * columns_per_bin / 2;
  constexpr int most_sag = most_sag_bins * columns_per_bin;
  constexpr float unlimited = HUGE_VALF;
  const double noise = noise_of_sums(patch, unlimited).mean;
  if (patch.rows < fewest_rows || !(noise > 0)) return {};
  double highest = 0;
  // A filterbank's whole channels let several shapes tie.
  double sags = 0, ties = 0;
  Shape best;
  for (int half_sag = -2 * most_sag; half_sag <= 2 * most_sag; ++half_sag) {
    for (int slope = -reach; slope <= reach; ++slope) {
      for (int offset = -reach; offset <= reach; ++offset) {
        const Shape shape{static_cast<double>(offset), static_cast<double>(slope), half_sag / 2.0};
        const double mean = sum_along(patch, shape, unlimited).mean;
        if (!(mean >= highest)) continue;
        if (mean > highest) sags = ties = 0;
        highest = mean;
        best = shape;
        sags += shape.sag;
        ++ties;
      }
    }
  }
  if (ties == 0) return {};
  // The peak lies between whole columns, where a parabola through its neighbours has its top.
  const auto peak_hz = [&](double Shape::*part) {
    Shape below = best, above = best;
    below.*part -= 1;
    above.*part += 1;
    const double low = sum_along(patch, below, unlimited).mean;
    const double high = sum_along(patch, above, unlimited).mean;
    const double step = (high - low) / (2 * (2 * highest - low - high));
    return (best.*part + (std::abs(step) <= 0.5 ? step : 0)) * column_hz(patch);
  };
  const double span_s = patch.time_s.width();
  return Parabola{highest / noise - 1, 8 * sags / ties * column_hz(patch) / (span_s * span_s),
                  peak_hz(&Shape::offset), 2 * peak_hz(&Shape::slope) / span_s};
}

std::optional<Presence> seek_line(const Spectrogram& patch, double frequency_error_hz,
                                  double drift_error_hz_s) {
  constexpr double highest_deviations = 6;  // so that a strong line that crosses adds little
  const cutout::PixelNoise pixel = cutout::noise_among(patch.power);
  const auto highest = static_cast<float>(pixel.mean + highest_deviations * pixel.deviation);
  const cutout::PixelNoise noise = noise_of_sums(patch, highest);
  const double deviation = std::max(noise.deviation, pixel.deviation / std::sqrt(patch.rows));
  if (patch.rows < fewest_rows || !(noise.mean > 0) || !(deviation > 0)) return {};

  const auto reach = [&](double error_hz) {
    return static_cast<int>(
        std::min(std::ceil(3 * error_hz / column_hz(patch)), patch.columns / 2.0));
  };
  const int offsets = reach(frequency_error_hz);
  const int slopes = reach(drift_error_hz_s * patch.time_s.width() / 2);
  std::optional<Presence> best;
  double best_lasting = 0;
  for (int slope = -slopes; slope <= slopes; ++slope) {
    for (int offset = -offsets; offset <= offsets; ++offset) {
      const Shape shape{static_cast<double>(offset), static_cast<double>(slope)};
      const Sum sum = sum_along(patch, shape, highest);
      const double lasting = std::min(sum.mean - noise.mean, parts * (sum.least_part - noise.mean));
      if (std::isnan(sum.mean) || (best && lasting <= best_lasting)) continue;
      best = {.excess = sum_along(patch, shape, HUGE_VALF).mean / noise.mean - 1};
      best_lasting = lasting;
    }
  }
  if (!best || !(best_lasting > 0)) return best;
  // Tracks half a bin apart are nearly separate trials, this far out in the tail.
  const auto trials = [](int steps) { return 1 + 4.0 * steps / columns_per_bin; };
  const double adds = std::pow(noise.mean / deviation, 2);
  best->log_chance =
      std::min(statistics::log_chance_of_sum(adds, adds * (1 + best_lasting / noise.mean)) +
                   std::log(trials(offsets) * trials(slopes)),
               0.0);
  return best;
}

bool is_part_of_a_wide_event(const Spectrogram& patch, cutout::Interval time_s) {
  const std::span power{patch.power};
  double excess = 0, contrast = 0, rows = 0;
  std::vector<double> floors;
  for (int row = 0; row < patch.rows; ++row) {
    const auto spectrum = power.subspan(std::size_t(row) * patch.columns, patch.columns);
    const double floor = cutout::median_power(spectrum) / std::numbers::ln2;
    if (std::isnan(floor)) continue;
    floors.push_back(floor);
    if (patch.row_time_s(row) < time_s.low || patch.row_time_s(row) > time_s.high) continue;
    const double middle = patch.at(row, patch.columns / 2);
    if (std::isnan(middle)) continue;
    excess += middle;
    contrast += middle / floor;
    ++rows;
  }
  if (rows == 0) return false;
  const double quiet = kernels::quantile_of(floors, 0.25);
  const auto sigmas = [&](double sum) {
    return std::sqrt(rows) * (std::sqrt(std::max(2 * sum / rows - 1, 0.0)) - 1);
  };
  return sigmas(contrast) < tracks::luckiest_sigmas &&
         contrast < tracks::beam_edge_share * excess / quiet;
}

}  // namespace multibeam::sift
