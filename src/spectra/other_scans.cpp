#include "src/spectra/other_scans.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/cutout/power_patch.h"
#include "src/cutout/track_sums.h"
#include "src/statistics/gamma.h"

namespace multibeam::spectra {
namespace {

using cutout::columns_per_bin;
using cutout::TrackSum;
using cutout::TrackSums;

// A peak that is worth following lies within this of its line, at each end of its scan.
constexpr int error_columns = 3;
// The Earth's rotation bends a line by up to this share of its frequency.
constexpr double sky_curvature_per_s2 = 8.3e-15;
// Noise keeps the sigmas of a steady line in different scans within this of their mean.
constexpr double steady_sigmas = 3;
// Wider lines cost too much reading.
constexpr double widest_channels = 128;
// A row with this score is far beyond noise, and needs no help.
constexpr double sure_score = 33;

// The sums along the tracks of one scan that a peak may lead to.
class ScanSums {
 public:
  ScanSums(const cutout::Spectrogram& patch, double later_s, int reach, int slopes)
      : later_s_{later_s}, half_s_{patch.time_s.width() / 2}, reach_{reach}, slopes_{slopes} {
    const TrackSums sums{patch, TrackSums::Pixels::clipped};
    if (!sums.has_noise()) return;
    adds_ = sums.adds();
    const int wider = reach + cutout::beside_columns;
    for (int slope = -slopes; slope <= slopes; ++slope) {
      const std::vector<TrackSum> parallel = sums.along({static_cast<double>(slope)}, wider);
      highest_sigmas_ =
          std::max(highest_sigmas_, std::ranges::max(parallel, {}, &TrackSum::sigmas).sigmas);
      for (int track = wider - reach; track <= wider + reach; ++track)
        sigmas_.push_back(narrow_sigmas(parallel, track));
    }
  }

  [[nodiscard]] double highest_sigmas() const { return highest_sigmas_; }
  [[nodiscard]] double later_s() const { return later_s_; }  // than the peak, at its middle
  [[nodiscard]] double adds() const { return adds_; }

  // The parabola is in columns and seconds from the peak's own track.
  [[nodiscard]] double sigmas_at(double offset, double drift, double curvature) const {
    const auto column = std::lround(offset + later_s_ * (drift + curvature * later_s_ / 2));
    const auto slope = std::lround((drift + curvature * later_s_) * half_s_);
    if (std::abs(column) > reach_ || std::abs(slope) > slopes_) return 0;
    return sigmas_[(slope + slopes_) * (2 * reach_ + 1) + column + reach_];
  }

 private:
  double later_s_, half_s_;
  int reach_, slopes_;
  double adds_ = 0;
  float highest_sigmas_ = 0;
  std::vector<double> sigmas_;
};

// In columns and seconds.
struct Doubt {
  double column_hz = 0;
  double drift = 0;
  double curvature = 0;
};

std::optional<ScanSums> sums_in(const OtherScan& scan, const io::Detection& row,
                                const Doubt& doubt) {
  constexpr int noise_columns = 32 * columns_per_bin;
  const io::FilterbankInfo& info = scan.filterbank->info();
  // The part of it that is nearest, and as long as the peak's.
  const double half_s = std::min(row.duration_s, info.duration_s()) / 2;
  const double peak_s = row.time_s - scan.later_s;
  const double middle_s = std::clamp(peak_s, half_s, info.duration_s() - half_s);
  const double apart_s = std::abs(middle_s - peak_s);
  const double reach = error_columns + apart_s * (doubt.drift + doubt.curvature * apart_s / 2) + 1;
  const double slopes = (doubt.drift + doubt.curvature * apart_s) * half_s + 1;
  if (reach > 4 * noise_columns) return std::nullopt;
  const cutout::Spectrogram patch = cutout::fine_spectrogram(
      *scan.filterbank, {.track = {peak_s, row.frequency_hz, row.drift_hz_s},
                         .time_s = {middle_s - half_s, middle_s + half_s},
                         .bin_hz = row.bandwidth_hz,
                         .half_width_hz = (noise_columns + reach) * doubt.column_hz});
  ScanSums sums{patch, patch.time_s.middle() - peak_s, static_cast<int>(reach),
                static_cast<int>(slopes)};
  return sums.adds() > 0 ? std::optional{std::move(sums)} : std::nullopt;
}

struct Parabola {
  double sigmas = 0;
  double offset = 0, drift = 0, curvature = 0;
  double trials = 1;  // over those of the peak's own scan
};

Parabola best_parabola(std::span<const ScanSums> scans, const Doubt& doubt) {
  double farthest_s = 0;
  for (const ScanSums& scan : scans) farthest_s = std::max(farthest_s, std::abs(scan.later_s()));
  const auto drifts = static_cast<int>(std::ceil(doubt.drift * farthest_s));
  // What a straight line through the scans leaves of a parabola is a quarter of it.
  const auto curvatures =
      static_cast<int>(std::lround(doubt.curvature * farthest_s * farthest_s / 8));
  Parabola best;
  for (int bend = -curvatures; bend <= curvatures; ++bend) {
    for (int step = -drifts; step <= drifts; ++step) {
      for (int offset = -error_columns; offset <= error_columns; ++offset) {
        Parabola each{0, static_cast<double>(offset), doubt.drift * step / std::max(drifts, 1),
                      doubt.curvature * bend / std::max(curvatures, 1)};
        double least_sigmas = HUGE_VAL;
        for (const ScanSums& scan : scans) {
          const double sigmas = scan.sigmas_at(each.offset, each.drift, each.curvature);
          each.sigmas += sigmas;
          least_sigmas = std::min(least_sigmas, sigmas);
        }
        const double mean_sigmas = each.sigmas / static_cast<double>(scans.size());
        if (each.sigmas > best.sigmas && least_sigmas > mean_sigmas - steady_sigmas) best = each;
      }
    }
  }
  best.sigmas /= std::sqrt(scans.size());
  // Tracks are told apart by their ends, which the other scans move outward. A bin of curvature
  // gives two more trials.
  best.trials = std::max(static_cast<double>(drifts) / error_columns, 1.0) *
                (1 + 4.0 * curvatures / columns_per_bin);
  return best;
}

}  // namespace

// Of three scans, the luckiest is mostly this far above the strength at which they together pass.
Threshold threshold_to_follow(const Threshold& of_rows) { return of_rows.times(0.885); }

void follow_into(std::span<const OtherScan> others, const io::Filterbank& own, double least_sigmas,
                 io::Detection& row) {
  if (row.score >= sure_score || row.lines > 1 ||
      row.bandwidth_hz > widest_channels * std::abs(own.info().channel_step_hz))
    return;
  const double column_hz = row.bandwidth_hz / columns_per_bin;
  const Doubt doubt{column_hz, error_columns / (row.duration_s / 2),
                    sky_curvature_per_s2 * std::abs(row.frequency_hz) / column_hz};
  std::vector<ScanSums> scans;
  const auto add = [&](const OtherScan& scan) {
    std::optional<ScanSums> sums = sums_in(scan, row, doubt);
    // Something far brighter lies there, which has a row of its own.
    if (sums && sums->highest_sigmas() > row.snr + steady_sigmas) return false;
    if (sums) scans.push_back(std::move(*sums));
    return true;
  };
  if (!std::ranges::all_of(others, add) || scans.empty()) return;
  // Most peaks are noise, and end here.
  const auto count = static_cast<double>(scans.size());
  if (best_parabola(scans, doubt).sigmas * std::sqrt(count) + row.snr <
      std::sqrt(count + 1) * std::max(row.snr, least_sigmas))
    return;
  if (!add({{std::shared_ptr<void>{}, &own}, 0})) return;

  const Parabola best = best_parabola(scans, doubt);
  double adds = 0;
  for (const ScanSums& scan : scans) adds += scan.adds();
  const double score = -statistics::log_chance_of_sum(adds, adds + best.sigmas * std::sqrt(adds)) -
                       std::log(best.trials);
  if (!(score > row.score)) return;
  row.origin = io::Origin::cadence;
  row.score = score;
  row.frequency_hz += best.offset * column_hz;
  row.drift_hz_s += best.drift * column_hz;
  row.start_frequency_hz = row.frequency_hz - row.drift_hz_s * row.time_s;
}

}  // namespace multibeam::spectra
