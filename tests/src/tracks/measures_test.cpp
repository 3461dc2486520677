#include <gtest/gtest.h>

#include <cmath>
#include <vector>

#include "src/tracks/line_fit.h"
#include "src/tracks/steadiness.h"

namespace multibeam::tracks {
namespace {

TEST(Steadiness, IsTheMedianPartOverTheMeanPart) {
  std::vector<double> excess(16, 2);
  EXPECT_EQ(steadiness_of(excess), 1);
  excess[3] += 96;
  EXPECT_EQ(steadiness_of(excess), 0.25);
  EXPECT_EQ(steadiness_of(std::vector{1.0, 1.0, 3.0, 11.0}), 0.5);
  EXPECT_EQ(steadiness_of(std::vector{-1.0, -1.0, -1.0, 1.0}), 0);
  EXPECT_TRUE(std::isnan(steadiness_of(std::vector{2.0, 2.0, 2.0})));
}

TEST(LineFit, WeighsItsPointsAndKeepsItsDigitsFarFromZero) {
  constexpr double far = 1e9;
  LineFit fit;
  fit.add(far - 1, far);
  fit.add(far, far + 4, 2);
  fit.add(far + 1, far + 2);
  EXPECT_NEAR(fit.slope(), 1, 1e-6);
  EXPECT_NEAR(fit.at(far + 2) - far, 4.5, 1e-6);
  EXPECT_NEAR(fit.yy, 11, 1e-5);
}

}  // namespace
}  // namespace multibeam::tracks
