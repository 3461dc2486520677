#include "src/spectra/line_shape.h"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <numbers>

namespace multibeam::spectra {
namespace {

// The share of a line's power between its middle and x, which is in widths.
using Share = double (*)(double x);

constexpr std::array<Share, 3> shapes{
    [](double x) { return std::clamp(x, -0.5, 0.5); },
    [](double x) { return std::erf(x * 2 * std::sqrt(std::numbers::ln2)) / 2; },
    [](double x) { return std::atan(2 * x) / std::numbers::pi; }};

struct Match {
  double explained = 0;  // of the profile's sum of squares
  double power = 0;
};

// By least squares, on a level of its own: the noise's line may have taken in the wings.
Match match_of(const Profile& profile, Share share, double width) {
  double cells = 0, model = 0, excess = 0, squares = 0, product = 0;
  for (int at = 0; at < slab::lane_count; ++at) {
    const double away = at * profile.step_channels;
    const double half = std::sqrt(profile.smear_channels * profile.smear_channels +
                                  profile.cell_channels * profile.cell_channels +
                                  2 * profile.step_channels * profile.step_channels + 1) /
                        2;
    const double value = (share((away + half) / width) - share((away - half) / width)) / (2 * half);
    const double weight = profile.cells[at];
    cells += weight;
    model += weight * value;
    excess += weight * profile.excess[at];
    squares += weight * value * value;
    product += weight * value * profile.excess[at];
  }
  const double covariance = product - model * excess / cells;
  const double power = covariance / (squares - model * model / cells);
  return power > 0 ? Match{power * covariance, power} : Match{};
}

}  // namespace

LineShape shape_of(const Profile& profile, double filter_width_channels) {
  constexpr int precise_bits = 10;
  LineShape best{filter_width_channels};
  double most_explained = 0;
  for (const Share share : shapes) {
    const auto misfit = [&](double width) { return -match_of(profile, share, width).explained; };
    const auto [width, least] = boost::math::tools::brent_find_minima(
        misfit, filter_width_channels / 3, filter_width_channels * 2, precise_bits);
    if (-least <= most_explained) continue;
    most_explained = -least;
    best = {width, match_of(profile, share, width).power};
  }
  return best;
}

}  // namespace multibeam::spectra
