#include "src/sift/noise_model.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numeric>

#include "kernels/noise.h"
#include "src/statistics/gamma.h"
#include "src/statistics/tails.h"
#include "tests/src/sift/rows.h"

namespace multibeam::test {
namespace {

// The share of windows of noise, each divided by its mean, for which `passes` holds.
template <class Test>
double sampled_chance(int points, const Test& passes) {
  constexpr int draws = 100'000;
  std::vector<double> window(points);
  int passed = 0;
  for (int draw = 0; draw < draws; ++draw) {
    for (int i = 0; i < points; ++i) window[i] = -std::log(1 - kernels::random_share(draw, i));
    const double mean = std::accumulate(window.begin(), window.end(), 0.0) / points;
    for (double& power : window) power /= mean;
    passed += passes(window) ? 1 : 0;
  }
  return static_cast<double>(passed) / draws;
}

// Each chance is 0.005 or more, so 15% is over three standard deviations of the count.
TEST(NoiseSum, OfVeryManyPowersIsGaussian) {
  constexpr double log_chance_at_5_sigmas = -15.064998;
  for (const double adds : {0.99e8, 1.01e8, 2e11, 1e18}) {
    const double sum = statistics::noise_sum_limit(adds, log_chance_at_5_sigmas);
    EXPECT_NEAR((sum - adds) / std::sqrt(adds), 5, 1e-3) << adds;
    EXPECT_NEAR(statistics::log_chance_of_sum(adds, sum), log_chance_at_5_sigmas, 1e-4) << adds;
    EXPECT_NEAR(statistics::log_chance_of_sum(adds, adds + 40 * std::sqrt(adds)), -804.6, 2.2);
    EXPECT_EQ(statistics::log_chance_of_sum(adds, 1e-20), 0);
  }
}

TEST(Tails, MatchSampledNoise) {
  const double fold = sampled_chance(16, [](const auto& w) { return w[0] + w[1] + w[2] > 7; });
  EXPECT_NEAR(std::exp(statistics::log_chance_of_share(3, 16, 7)) / fold, 1, 0.15);
  const double triplet = sampled_chance(12, [](const auto& w) {
    return std::min({w[0], w[1], w[2]}) > 1 && std::max({w[0], w[1], w[2]}) > 2;
  });
  EXPECT_NEAR(std::exp(statistics::log_chance_of_triplet(12, 1, 2)) / triplet, 1, 0.15);
}

// The reference is from 20,000 draws in NumPy.
TEST(Tails, GaussianFitsOfNoiseAreAsRareAsALongSamplingFinds) {
  const kernels::GaussianRule rule{.points = 64,
                                   .spectra_per_point = 2,
                                   .half_width = 3,
                                   .sigma = 3.16F,
                                   .power_threshold = 3,
                                   .peak_threshold = 3.2F,
                                   .chisqr_threshold = 1.42F,
                                   .null_chisqr_threshold = 2.15F};
  EXPECT_NEAR(statistics::GaussianTail(rule, true).log_chance(3.2), std::log(5e-13), std::log(2));
}

TEST(NoiseModel, CountsEveryBlockButThoseOfOffScans) {
  const io::Detection row = Line{100, 1}.carrier(3);
  const double alone = sift::NoiseModel{record_of({scan()})}.significance(row);
  io::RunRecord record = record_of({scan(), scan(200, 99)});
  EXPECT_NEAR(sift::NoiseModel{record}.significance(row), alone - 2, 1e-9);
  record.inputs[1].off_source = true;
  EXPECT_NEAR(sift::NoiseModel{record}.significance(row), alone, 1e-9);
}

TEST(NoiseModel, OrdersStrengthsFarBeyondUnderflow) {
  const sift::NoiseModel model{record_of({scan()})};
  double last = -HUGE_VAL;
  for (const double power : {1.5, 2.0, 5.0, 50.0, 1e4, 1e9}) {
    const double significance = model.significance(Line{}.carrier(power));
    EXPECT_GT(significance, last);
    EXPECT_TRUE(std::isfinite(significance));
    last = significance;
  }
}

TEST(NoiseModel, SaysWhenItDoesNotKnowTheSearch) {
  io::RunRecord record = record_of({scan()});
  EXPECT_TRUE(sift::NoiseModel{record}.knows_trials());
  record.inputs[0].workloads.clear();
  EXPECT_FALSE(sift::NoiseModel{record}.knows_trials());
}

}  // namespace
}  // namespace multibeam::test
