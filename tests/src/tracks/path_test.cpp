#include "src/tracks/path.h"

#include <gtest/gtest.h>

#include <random>

namespace multibeam::tracks {
namespace {

// With errors of the stated sizes, on a parabola of the stated spread.
TEST(Path, ItsMissesAreChiSquareAndItsCurvatureIsFound) {
  constexpr int signals = 2000;
  std::mt19937 random{1};  // NOLINT(cert-msc*,bugprone-random-generator-seed)
  std::normal_distribution<double> normal;
  double chi_squares = 0;
  for (int signal = 0; signal < signals; ++signal) {
    const double curvature = 4e-4 * normal(random);
    const auto seen_at = [&](double time_s) {
      return Sighting{time_s,
                      1.42e9 + time_s * (0.5 + curvature * time_s / 2) + 0.3 * normal(random),
                      0.5 + curvature * time_s + 0.005 * normal(random), 0.3, 0.005};
    };
    Path path{seen_at(0), 4e-4};
    for (const double time_s : {1280, -640, 320})
      chi_squares += path.add(seen_at(time_s)).chi_square;
    EXPECT_NEAR(path.curvature_hz_s2(), curvature, 5e-6);
  }
  EXPECT_NEAR(chi_squares / (3 * signals), 2, 0.1);
}

TEST(Path, TwoDriftsFixTheFrequencyAndRivalsWeakenAMatch) {
  const Path path{{0, 1000, 0.5, 0.3, 0.005}, 4e-4};
  const Miss bent = path.miss({300, 1000 + 300 * 0.55, 0.6, 0.3, 0.005});
  EXPECT_TRUE(bent.is_match(10, 1e4));
  EXPECT_FALSE(bent.is_match(1000, 1e4));
  EXPECT_FALSE(path.miss({300, 1000 + 300 * 0.5, 0.6, 0.3, 0.005}).is_within_errors());
}

}  // namespace
}  // namespace multibeam::tracks
