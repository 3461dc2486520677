#include "src/engine/gpu/gaussian_bar.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "kernels/gaussian_score.h"

// A high score needs null_chisqr well above chisqr, and a low peak cannot give that.
//
// Let r be the model's rise over the baseline and e the residuals, and weigh products by
// 1 / variance. Then the two sums of squares differ by r·r + 2 e·r. Along the weights that define
// the peak, that definition fixes e. Across them, |e| is at most the root of chisqr's sum.
namespace multibeam::engine {
namespace {

using kernels::GaussianRule;

// The highest value from `low` to `high` that is known to fall short.
template <class Reaches>
double last_short_of(double low, double high, const Reaches& reaches) {
  for (int step = 0; step < 12; ++step) {
    const double middle = (low + high) / 2;
    (reaches(middle) ? high : low) = middle;
  }
  return low;
}

// A fit whose chisqr lies in one of these steps needs at least that null_chisqr.
struct Step {
  double highest_chisqr;
  double least_null_chisqr;
};

std::vector<Step> steps_to(double score, const GaussianRule& rule) {
  constexpr int count = 8;
  constexpr double highest_null_chisqr = 8;
  // The score is the same for every chisqr below 1, and falls above it.
  const double lowest = std::min<double>(1, rule.chisqr_threshold);
  const double width = (rule.chisqr_threshold - lowest) / count;
  std::vector<Step> steps;
  for (int step = 0; step < count; ++step) {
    const double chisqr = lowest + step * width;
    const auto reaches = [&](double null_chisqr) {
      return kernels::gaussian_evidence(rule.points, chisqr, null_chisqr) -
                 rule.score_at_thresholds >=
             score;
    };
    steps.push_back({chisqr + width, last_short_of(0, highest_null_chisqr, reaches)});
  }
  return steps;
}

// The sums of squares differ by at most fixed + 2 · across · |e|.
struct Gain {
  double fixed;
  double across;
};

// `weights` go by distance, as far as they matter.
Gain gain_at(int offset, double peak_ratio, const std::vector<double>& weights,
             const GaussianRule& rule) {
  const int reach = static_cast<int>(weights.size()) - 1;
  double rise_rise = 0, rise_core = 0, core_core = 0, residual_core = 0;
  for (int point = std::max(offset - reach, 0); point < rule.points && point <= offset + reach;
       ++point) {
    const int distance = std::abs(point - offset);
    const double weight = weights[distance];
    const double rise = peak_ratio * weight;
    const double variance = 2 * std::sqrt(rise) + 1;
    rise_rise += rise * rise / variance;
    if (distance > rule.half_width) continue;
    rise_core += rise * weight;
    core_core += weight * weight * variance;
    residual_core += weight * (peak_ratio - rise);
  }
  const double along = rise_core / core_core;
  return {rise_rise + 2 * along * residual_core,
          std::sqrt(std::max(rise_rise - along * rise_core, 0.0))};
}

double least_peak_ratio(const std::vector<Step>& steps, const GaussianRule& rule) {
  constexpr double highest_ratio = 32;
  std::vector<double> weights;
  for (int distance = 0; distance < rule.points && distance <= 6 * rule.sigma + 1; ++distance) {
    weights.push_back(kernels::gaussian_weight(distance, rule.sigma));
  }
  // Offsets mirror each other, and are all alike once clear of the ends.
  const int last_offset =
      std::min(std::max(rule.edge, static_cast<int>(weights.size())), (rule.points - 1) / 2);
  const double scale = static_cast<double>(rule.spectra_per_point) / rule.points;
  return last_short_of(rule.peak_threshold / 3, highest_ratio, [&](double ratio) {
    for (int offset = last_offset; offset >= rule.edge; --offset) {
      const Gain gain = gain_at(offset, ratio, weights, rule);
      for (const auto [chisqr, null_chisqr] : steps) {
        const double most = scale * gain.fixed + 2 * gain.across * std::sqrt(scale * chisqr);
        if (chisqr + most >= null_chisqr) return true;
      }
    }
    return false;
  });
}

}  // namespace

kernels::gpu::GaussianBar gaussian_bar(const GaussianRule& rule, float score) {
  constexpr double kept = 0.999;  // the kernels round in float32
  // A reported fit scores at least 0.
  const std::vector<Step> steps = steps_to(std::min(score, 0.0F), rule);
  double ratio = least_peak_ratio(steps, rule);
  if (std::isinf(score)) ratio = std::max<double>(ratio, rule.peak_threshold);
  return {.score = score,
          .peak_ratio = static_cast<float>(kept * ratio),
          .null_chisqr = static_cast<float>(kept * steps.front().least_null_chisqr)};
}

}  // namespace multibeam::engine
