#include "src/cutout/track_sums.h"

#include <algorithm>
#include <cmath>

#include "kernels/median.h"
#include "src/cutout/power_patch.h"

namespace multibeam::cutout {

TrackSums::TrackSums(const Spectrogram& patch, Pixels pixels)
    : columns_{patch.columns}, rows_{patch.rows}, excess_(patch.power.size()), weights_(excess_) {
  constexpr double highest_deviations = 6;
  constexpr double deviations_per_spread = 1.4826;
  const PixelNoise noise = noise_of(patch);
  if (!(noise.mean > 0 && noise.deviation > 0)) return;
  const auto highest = static_cast<float>(noise.mean + highest_deviations * noise.deviation);
  double squares = 0, count = 0;
  for (int row = 0; row < rows_; ++row) {
    const std::size_t first = std::size_t(row) * columns_;
    const std::span cells = std::span{patch.power}.subspan(first, columns_);
    double sum = 0, there = 0;
    for (const float cell : cells) {
      if (!std::isfinite(cell)) continue;
      sum += std::min(cell, highest);
      ++there;
    }
    for (std::size_t at = first; const float cell : cells) {
      if (std::isfinite(cell)) {
        const double clipped = (std::min(cell, highest) - sum / there) / noise.mean;
        squares += clipped * clipped;
        excess_[at] = static_cast<float>(
            pixels == Pixels::clipped ? clipped : (cell - sum / there) / noise.mean);
        weights_[at] = 1;
      }
      ++at;
    }
    count += there;
  }

  // Parallel tracks cross whatever the middle one crosses.
  deviation_ = 1;
  std::vector<double> means;
  for (const TrackSum& sum : along({}, columns_ / 2)) {
    if (sum.sigmas != 0) means.push_back(sum.excess);
  }
  deviation_ = 0;
  if (means.empty()) return;
  const double median = kernels::median_of(means);
  for (double& mean : means) mean = std::abs(mean - median);
  const double spread = deviations_per_spread * kernels::median_of(means);
  const double of_pixels =
      std::min(std::sqrt(squares / count), noise.deviation / noise.mean) / std::sqrt(rows_);
  // So few tracks give a rough spread and a rough middle, which count only where noise plainly
  // does not explain them.
  const double roughness = 3 / std::sqrt(static_cast<double>(means.size()) / columns_per_bin);
  deviation_ = std::max(of_pixels, spread / (1 + roughness));
  if (std::abs(median) > roughness * of_pixels) usual_excess_ = median;
}

std::vector<TrackSum> TrackSums::along(Bend bend, int reach) const {
  const int tracks = 2 * reach + 1;
  std::vector<float> sums(parts * tracks), counts(sums);
  for (int row = 0; row < rows_; ++row) {
    const double time = (2.0 * row + 1) / rows_ - 1;
    const auto first = static_cast<int>(
        columns_ / 2 - reach + std::lround(bend.slope * time + bend.sag * (time * time - 1.0 / 3)));
    const int part_start = row * parts / rows_ * tracks;
    const int row_start = row * columns_ + first;
    for (int track = std::max(-first, 0); track < std::min(tracks, columns_ - first); ++track) {
      sums[part_start + track] += excess_[row_start + track];
      counts[part_start + track] += weights_[row_start + track];
    }
  }
  std::vector<TrackSum> found(tracks);
  for (int track = 0; track < tracks; ++track) {
    double sum = 0, count = 0, least = HUGE_VAL;
    int seen_parts = 0;
    for (int at = track; at < parts * tracks; at += tracks) {
      if (counts[at] == 0) continue;
      sum += sums[at];
      count += counts[at];
      least = std::min<double>(least, sums[at] / counts[at]);
      ++seen_parts;
    }
    if (count == 0) continue;
    const double excess = sum / count - usual_excess_;
    const double per_excess = std::sqrt(count / rows_) / deviation_;
    const double lasting = seen_parts > 1 ? std::min(excess, parts * (least - usual_excess_)) : 0;
    found[track] = {static_cast<float>(excess), static_cast<float>(excess * per_excess),
                    static_cast<float>(lasting * per_excess)};
  }
  return found;
}

double narrow_sigmas(std::span<const TrackSum> parallel, int track) {
  double sum = 0, count = 0;
  for (int other = std::max(track - beside_columns, 0);
       other <= track + beside_columns && other < std::ssize(parallel); ++other) {
    if (std::abs(other - track) < lobe_columns || parallel[other].sigmas == 0) continue;
    sum += parallel[other].sigmas;
    ++count;
  }
  return count > 0 ? parallel[track].lasting - std::max(sum / count, 0.0) : 0;
}

}  // namespace multibeam::cutout
