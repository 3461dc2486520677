#include "kernels/cpu/track_power.h"

#include <gtest/gtest.h>

#include <cmath>
#include <complex>
#include <numbers>
#include <vector>

#include "kernels/noise.h"

namespace multibeam::kernels::cpu {
namespace {

std::complex<double> tone_at(Sweep sweep, double sample) {
  const double turns =
      sample * (sweep.turns_per_sample + sweep.turns_per_sample_squared * sample / 2);
  return std::polar(1.0, 2 * std::numbers::pi * (turns - std::floor(turns)));
}

TEST(TrackPower, MatchesAPlainSumAtAnyLength) {
  const Sweep sweep{-0.31, 1e-7};
  for (const int length : {1, 7, 1000, 131072 + 5}) {
    std::vector<Complex> samples;
    std::complex<double> sum;
    double energy = 0;
    for (int index = 0; index < length; ++index) {
      const std::complex<double> noise{random_share(1, index) - 0.5, random_share(2, index) - 0.5};
      samples.emplace_back(noise + 0.2 * tone_at(sweep, index));
      const std::complex<double> stored{samples.back()};
      sum += stored * std::conj(tone_at(sweep, index));
      energy += std::norm(stored);
    }
    EXPECT_NEAR(track_power(samples, sweep) / (std::norm(sum) / energy), 1, 1e-5) << length;
  }
}

TEST(TrackPower, OfSilenceIsZero) {
  EXPECT_EQ(track_power(std::vector<Complex>(100), {0.1, 0}), 0);
  EXPECT_EQ(track_power({}, {0.1, 0}), 0);
}

}  // namespace
}  // namespace multibeam::kernels::cpu
