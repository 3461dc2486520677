#include "src/engine/gpu/gaussian_bar.h"

#include <algorithm>
#include <cmath>

#include "kernels/gaussian_score.h"

// The roots of a fit's two chi-squares are distances from the points, to the model and to a flat
// line. They cannot differ by more than the distance from the model to that line, which grows with
// peak / mean. A high score needs a wide gap between them, and so a high peak.
namespace multibeam::engine {
namespace {

using kernels::GaussianRule;

// The highest value from `low` to `high` that is known to fall short.
template <class Reaches>
double last_short_of(double low, double high, const Reaches& reaches) {
  for (int step = 0; step < 14; ++step) {
    const double middle = (low + high) / 2;
    (reaches(middle) ? high : low) = middle;
  }
  return low;
}

double least_gap(const GaussianRule& rule, float score) {
  constexpr int steps = 8;
  constexpr double highest_null_chisqr = 8;
  // The score is the same for every chi-square below 1, and falls above it.
  const double lowest = std::min<double>(1, rule.chisqr_threshold);
  const double step = (rule.chisqr_threshold - lowest) / steps;
  double gap = INFINITY;
  for (int i = 0; i < steps; ++i) {
    const double chisqr = lowest + i * step;
    const double null_chisqr = last_short_of(0, highest_null_chisqr, [&](double tried) {
      return kernels::gaussian_evidence(rule.points, chisqr, tried) - rule.score_at_thresholds >=
             score;
    });
    gap = std::min(gap, std::sqrt(null_chisqr) - std::sqrt(chisqr + step));
  }
  return gap;
}

double model_distance(const GaussianRule& rule, double peak_ratio) {
  double sum = 0;
  for (int distance = 0; distance < rule.points && distance < 6 * rule.sigma; ++distance) {
    const double rise = peak_ratio * kernels::gaussian_weight(distance, rule.sigma);
    sum += (distance == 0 ? 1 : 2) * rise * rise / (2 * std::sqrt(rise) + 1);
  }
  return std::sqrt(sum * rule.spectra_per_point / rule.points);
}

}  // namespace

kernels::gpu::GaussianBar gaussian_bar(const GaussianRule& rule, float score) {
  constexpr double kept = 0.999;  // the kernels round in float32
  const double reported_ratio = rule.peak_threshold;
  if (std::isinf(score)) return {score, static_cast<float>(kept * reported_ratio)};
  const double gap = least_gap(rule, score);
  const double ratio = last_short_of(reported_ratio / 3, reported_ratio, [&](double tried) {
    return model_distance(rule, tried) >= gap;
  });
  return {score, static_cast<float>(kept * ratio)};
}

}  // namespace multibeam::engine
