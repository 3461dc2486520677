#include "kernels/cpu/gaussians.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kernels/gaussian_score.h"

namespace multibeam::kernels::cpu {

GaussianFinder::GaussianFinder(const GaussianRule& rule)
    : rule_{rule},
      needs_for_score_{std::numeric_limits<float>::quiet_NaN()},
      lane_points_(rule.points * most_lanes),
      scratch_(2 * (rule.points + 1) * most_lanes),
      offsets_(rule.points),
      points_(rule.points + most_lanes),
      profile_(rule.points) {
  const int reach = rule.points + most_lanes;
  for (int distance = -reach; distance <= reach; ++distance) {
    // Arithmetic on numbers too small to be normal is many times slower.
    const float weight = gaussian_weight(distance, rule.sigma);
    weights_.push_back(weight > 1e-18F ? weight : 0);
  }
}

void GaussianFinder::run(const PowerArray& power, int first_bin, HitSink& sink) {
  for (int group = 0; group < power.bins; group += lanes_) {
    sink.checkpoint();
    update_needs(sink.score_to_beat(Detector::gaussian));
    const LaneSet passed =
        screen_gaussians(power.part(0, power.spectra, group), rule_, weights(), needs_,
                         lane_points_.data(), scratch_.data(), offsets_.data());
    for (int lane = 0; passed >> lane != 0; ++lane) {
      const int bin = group + lane;
      if ((passed >> lane & 1) != 0 && bin >= first_bin && bin < power.bins) {
        fit_bin(bin, lane, sink);
      }
    }
  }
}

// Even with a perfect fit, a score needs a flat line to fit badly enough.
void GaussianFinder::update_needs(float score_to_beat) {
  if (score_to_beat == needs_for_score_) return;
  needs_for_score_ = score_to_beat;
  needs_ = {rule_.peak_threshold, rule_.null_chisqr_threshold};
  if (std::isinf(score_to_beat)) return;
  float too_low = 0;
  float enough = rule_.null_chisqr_threshold;
  for (int halving = 0; halving < 10; ++halving) {
    const float middle = (too_low + enough) / 2;
    (score_of(0, middle) < score_to_beat ? too_low : enough) = middle;
  }
  needs_ = {rule_.peak_threshold / 3, too_low};
}

void GaussianFinder::fit_bin(int bin, int lane, HitSink& sink) {
  for (int point = 0; point < rule_.points; ++point) {
    points_[point] = lane_points_[point * lanes_ + lane];
  }
  float max_power = 0;  // found with the first fit that matters
  for (int offset = rule_.edge; offset < rule_.points - rule_.edge; ++offset) {
    if ((offsets_[offset] >> lane & 1) == 0) continue;
    const auto [peak, mean] = level_at(offset);
    if (!(peak / mean >= rule_.peak_threshold / 3)) continue;
    const ChiSquares chi =
        gaussian_chi_squares(rule_, weights(), points_.data(), offset, peak, mean);
    const bool may_matter = chi.fit <= rule_.chisqr_threshold && chi.null >= needs_.null_chisqr;
    if (!may_matter) continue;
    const bool reported =
        peak / mean >= rule_.peak_threshold && chi.null >= rule_.null_chisqr_threshold;
    const float score = score_of(chi.fit, chi.null);
    if (!reported && !(score > sink.score_to_beat(Detector::gaussian))) continue;
    if (max_power == 0) {
      if (!passes_probe()) return;
      max_power = std::ranges::max(points_);
      for (int point = 0; point < rule_.points; ++point) {
        profile_[point] = static_cast<std::uint8_t>(std::lround(255 * points_[point] / max_power));
      }
    }
    sink.add({.detector = Detector::gaussian,
              .reported = reported,
              .bin = static_cast<std::uint32_t>(bin),
              .place = static_cast<std::uint32_t>(offset),
              .power = peak,
              .mean_power = mean,
              .score = score,
              .gaussian = {chi.fit, chi.null, max_power}},
             profile_);
  }
}

GaussianFinder::Level GaussianFinder::level_at(int offset) const {
  const int size = rule_.points;
  const int first = std::max(offset - 2 * rule_.half_width, 0);
  const int end = std::min(offset + 2 * rule_.half_width + 1, size);
  const float* points = points_.data();
  const float baseline =
      std::reduce(points, points + first) + std::reduce(points + end, points + size);
  const float mean = baseline / static_cast<float>(size - (end - first));
  float core = 0;
  float weight = 0;
  const int core_end = std::min(offset + rule_.half_width + 1, size);
  for (int point = std::max(offset - rule_.half_width, 0); point < core_end; ++point) {
    core += points[point] * weights()[point - offset];
    weight += weights()[point - offset];
  }
  return {core / weight - mean, mean};
}

// Whether there is a modest peak where the running sum is highest.
bool GaussianFinder::passes_probe() const {
  int best_end = 0;
  double best_sum = 0;
  for (int last = 0; last < rule_.points; ++last) {
    const double sum = std::accumulate(points_.begin() + std::max(last + 1 - rule_.half_width, 0),
                                       points_.begin() + last + 1, 0.0);
    if (sum > best_sum) {
      best_sum = sum;
      best_end = last;
    }
  }
  const auto [peak, mean] = level_at(
      std::clamp(best_end - rule_.half_width / 2, rule_.edge, rule_.points - rule_.edge - 1));
  return peak / mean >= rule_.peak_threshold / 6;
}

float GaussianFinder::score_of(double chisqr, double null_chisqr) const {
  return static_cast<float>(gaussian_evidence(rule_.points, chisqr, null_chisqr) -
                            rule_.score_at_thresholds);
}

}  // namespace multibeam::kernels::cpu
