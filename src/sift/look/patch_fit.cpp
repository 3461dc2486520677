#include "src/sift/look/patch_fit.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kernels/median.h"
#include "src/cutout/power_patch.h"
#include "src/cutout/track_sums.h"
#include "src/statistics/gamma.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

using cutout::columns_per_bin;
using cutout::Spectrogram;
using cutout::TrackSum;
using cutout::TrackSums;

using cutout::lobe_columns;

// The peak lies between whole columns, where a parabola through its neighbours has its top.
double step_to_peak(double below, double top, double above) {
  const double step = (above - below) / (2 * (2 * top - below - above));
  return std::abs(step) <= 0.5 ? step : 0;
}

}  // namespace

std::optional<Parabola> fit_parabola(const Spectrogram& patch) {
  constexpr int most_sag = most_sag_bins * columns_per_bin;
  const TrackSums sums{patch, TrackSums::Pixels::whole};
  if (patch.rows < TrackSums::fewest_rows || !sums.has_noise()) return {};
  double highest = 0;
  cutout::Bend best;
  int best_offset = 0;
  for (int half_sag = -2 * most_sag; half_sag <= 2 * most_sag; ++half_sag) {
    for (int slope = -lobe_columns; slope <= lobe_columns; ++slope) {
      const cutout::Bend bend{static_cast<double>(slope), half_sag / 2.0};
      const std::vector<TrackSum> tracks = sums.along(bend, lobe_columns);
      const auto top = std::ranges::max_element(tracks, {}, &TrackSum::excess);
      if (top->excess <= highest) continue;
      highest = top->excess;
      best = bend;
      best_offset = static_cast<int>(top - tracks.begin()) - lobe_columns;
    }
  }
  if (highest == 0) return {};
  const auto excess_at = [&](int more_offset, int more_slope) {
    return sums.along({best.slope + more_slope, best.sag}, lobe_columns + 1)
        .at(lobe_columns + 1 + best_offset + more_offset)
        .excess;
  };
  const double offset = best_offset + step_to_peak(excess_at(-1, 0), highest, excess_at(1, 0));
  const double slope = best.slope + step_to_peak(excess_at(0, -1), highest, excess_at(0, 1));
  const double span_s = patch.time_s.width();
  return Parabola{highest, 8 * best.sag * patch.column_hz() / (span_s * span_s),
                  offset * patch.column_hz(), 2 * slope * patch.column_hz() / span_s};
}

std::optional<Presence> seek_line(const Spectrogram& patch, double frequency_error_hz,
                                  double drift_error_hz_s) {
  const TrackSums sums{patch, TrackSums::Pixels::clipped};
  if (patch.rows < TrackSums::fewest_rows || !sums.has_noise()) return {};
  const int half = patch.columns / 2;
  const auto reach = [&](double error_hz) {
    return static_cast<int>(std::min<double>(std::ceil(3 * error_hz / patch.column_hz()),
                                             std::max(half - lobe_columns, 0)));
  };
  const int offsets = reach(frequency_error_hz);
  const int slopes = reach(drift_error_hz_s * patch.time_s.width() / 2);
  TrackSum best;
  int best_offset = 0, best_slope = 0;
  float rival_sigmas = 0;
  for (int slope = -slopes - lobe_columns; slope <= slopes + lobe_columns; ++slope) {
    for (int offset = -half; const TrackSum& sum : sums.along({static_cast<double>(slope)}, half)) {
      if (std::abs(slope) > slopes || std::abs(offset) > offsets) {
        rival_sigmas = std::max(rival_sigmas, sum.lasting);
      } else if (sum.lasting > best.lasting) {
        best = sum;
        best_offset = offset;
        best_slope = slope;
      }
      ++offset;
    }
  }
  const double adds = sums.adds();
  const Presence nothing{.adds = adds};
  if (best.lasting == 0 || (rival_sigmas > best.lasting && rival_sigmas > tracks::luckiest_sigmas))
    return nothing;
  const cutout::Bend bend{static_cast<double>(best_slope)};
  const double sigmas = cutout::narrow_sigmas(sums.along(bend, half), half + best_offset);
  const std::vector<TrackSum> whole =
      TrackSums{patch, TrackSums::Pixels::whole}.along(bend, half + lobe_columns);
  const auto excess_at = [&](int beside) {
    return whole[half + lobe_columns + best_offset + beside].excess;
  };
  if (!(sigmas > 0) || excess_at(-lobe_columns) + excess_at(lobe_columns) > excess_at(0))
    return nothing;

  // Tracks half a bin apart are nearly separate trials, this far out in the tail.
  const auto trials = [](int steps) { return 1 + 4.0 * steps / columns_per_bin; };
  const double log_chance = statistics::log_chance_of_sum(adds, adds + sigmas * std::sqrt(adds));
  return Presence{excess_at(0),
                  std::min(log_chance + std::log(trials(offsets) * trials(slopes)), 0.0),
                  cutout::narrow_sigmas(sums.along({}, half), half), adds};
}

bool is_only_crossed(const Spectrogram& patch) {
  const cutout::PixelNoise noise = cutout::noise_of(patch);
  const int middle = patch.columns / 2;
  const auto excess_at = [&](int row, double column) {
    const auto whole = static_cast<int>(std::lround(column));
    const bool is_there = whole >= 0 && whole < patch.columns && !std::isnan(patch.at(row, whole));
    return is_there ? patch.at(row, whole) - noise.mean : 0;
  };
  int brightest = 0;
  double own = 0;
  for (int row = 0; row < patch.rows; ++row) {
    own += excess_at(row, middle);
    if (excess_at(row, middle) > excess_at(brightest, middle)) brightest = row;
  }
  // Each slope parts from the last by a bin or so, where it leaves the patch.
  const double finer = 1 - 1.0 * columns_per_bin / middle;
  double best = 0;
  double slope = middle;
  while (slope * patch.rows > 2 * lobe_columns && finer > 0) {
    for (const double signed_slope : {-slope, slope}) {
      for (const int start : {-columns_per_bin / 2, 0, columns_per_bin / 2}) {
        double sum = 0;
        for (int row = 0; row < patch.rows; ++row) {
          sum += excess_at(row, middle + start + signed_slope * (row - brightest));
        }
        best = std::max(best, sum);
      }
    }
    slope *= finer;
  }
  return best - own >
         std::max(own / 2, tracks::luckiest_sigmas * noise.deviation * std::sqrt(patch.rows));
}

bool is_part_of_a_wide_event(const Spectrogram& patch, cutout::Interval time_s,
                             double detected_power) {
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
         contrast < tracks::beam_edge_share * std::max(excess / quiet, rows * detected_power);
}

}  // namespace multibeam::sift
