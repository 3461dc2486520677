#pragma once

#include <array>

#include "kernels/detector_rules.h"

// The chance, as its logarithm, that noise reaches a detector's statistic in one trial.
namespace multibeam::statistics {

// That `adds` given points sum to over `sum`, among `points` powers that were divided by their own
// mean. This tail is lighter than the gamma distribution's, by far if the points are few.
double log_chance_of_share(double adds, double points, double sum);

// That the autocorrelation at one lag reaches `peak`.
double log_chance_of_echo(double peak);

// That three given points of such a window all pass `threshold`, and one of them `peak`.
double log_chance_of_triplet(double points, double threshold, double peak);

// That the centre of a Gaussian at one offset stands `peak` times its baseline above that baseline.
double log_chance_of_bump(const kernels::GaussianRule& rule, double peak);

// That it does so and also passes the chi-square tests. No formula gives this, so it is sampled,
// with a fixed seed, to within about 30%.
class GaussianTail {
 public:
  // Without `sampled`, every bump counts as a fit, which overstates the chance.
  GaussianTail(const kernels::GaussianRule& rule, bool sampled);
  [[nodiscard]] double log_chance(double peak) const;

 private:
  kernels::GaussianRule rule_;
  std::array<double, 5> log_shares_{};  // of bumps that fit, at peaks from the threshold up
};

}  // namespace multibeam::statistics
