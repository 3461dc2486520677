#include "src/simulate/line_spectrum.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numbers>
#include <vector>

namespace multibeam::simulate {
namespace {

using std::numbers::pi;

// The share of a profile's power that lies below x.
double share_below(LineProfile profile, double width, double x) {
  if (profile == LineProfile::flat) return std::clamp(0.5 + x / width, 0.0, 1.0);
  if (profile == LineProfile::lorentzian) return 0.5 + std::atan(2 * x / width) / pi;
  return std::erfc(-x / (width / 2.354820045) / std::numbers::sqrt2) / 2;
}

// The convolution, summed plainly in frequency.
double plain_power(LineProfile profile, double width, const Sweep& sweep, double channel) {
  constexpr double step = 1.0 / 32;
  const int moments = static_cast<int>(4 * sweep.travel) + 16;
  const int steps = static_cast<int>((std::abs(channel - sweep.middle) + 5 * width + 40) / step);
  double sum = 0;
  for (int moment = 0; moment < moments; ++moment) {
    const double from_centre =
        channel - sweep.middle - sweep.travel * ((moment + 0.5) / moments - 0.5);
    double below = share_below(profile, width, from_centre - steps * step);
    for (int index = -steps; index < steps; ++index) {
      const double angle = pi * (index + 0.5) * step;
      const double above = share_below(profile, width, from_centre + (index + 1) * step);
      sum += (above - below) * std::pow(std::sin(angle) / angle, 2);
      below = above;
    }
  }
  return sweep.power * sum / moments;
}

double made_power(LineProfile profile, double width, const Sweep& sweep, double channel) {
  double power = 0;
  fill_line_spectrum(profile, width, {&sweep, 1}, channel, {&power, 1});
  return power;
}

constexpr std::array all_profiles{LineProfile::gaussian, LineProfile::lorentzian,
                                  LineProfile::flat};

// The core is exact but for the plain sum's own steps. The wings are taken as 1/x², which is out by
// the square of the width or the travel over x.
TEST(LineSpectrum, IsTheProfileUnderTheSmearAndTheResponseOfTheFft) {
  for (const LineProfile profile : all_profiles) {
    for (const auto& [width, travel] : {std::pair{0.3, 0.0}, {3.6, 6.5}, {12.5, 0.7}}) {
      const Sweep sweep{1000.3, travel, 5};
      for (const double channel : {1000, 999, 1002, 1006, 985, 1030, 960, 1100, 700}) {
        const double plain = plain_power(profile, width, sweep, channel);
        EXPECT_NEAR(made_power(profile, width, sweep, channel), plain,
                    (std::abs(channel - 1000) < 20 ? 0.005 : 0.03) * plain)
            << static_cast<int>(profile) << ", width " << width << ", channel " << channel;
      }
    }
  }
}

TEST(LineSpectrum, OfThousandsOfChannelsIsItsProfile) {
  for (const LineProfile profile : all_profiles) {
    for (const double width : {3579.0, 2e5}) {
      for (const double widths_off : {0.0, 0.3, -0.45, 0.7, -2.0, 7.0, 30.0}) {
        const double x = std::round(widths_off * width);
        const double plain =
            share_below(profile, width, x + 0.5) - share_below(profile, width, x - 0.5);
        EXPECT_NEAR(made_power(profile, width, {5e6, 6.5, 1}, 5e6 + x), plain,
                    0.002 * plain + 1e-4 / width)
            << static_cast<int>(profile) << ", width " << width << ", at " << widths_off;
      }
    }
  }
}

}  // namespace
}  // namespace multibeam::simulate
