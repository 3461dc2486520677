// A line's own shape, its smear and the FFT's response are convolved in frequency, so they multiply
// as functions of the lag. A profile's model is the cosine transform of that product.
#include "src/spectra/line_shape.h"

#include <algorithm>
#include <boost/math/tools/minima.hpp>
#include <cmath>
#include <numbers>

namespace multibeam::spectra {
namespace {

using std::numbers::pi;
using Points = std::array<float, slab::lane_count>;

// They reach the highest that the profile's points resolve. So close together, they make the model
// repeat only after four times the profile's length.
constexpr int lag_count = 2 * slab::lane_count;

// In cycles for each step of the profile.
constexpr double lag_at(int index) { return (index + 0.5) / (2 * lag_count); }

const std::array<Points, lag_count>& cosines() {
  static const auto table = [] {
    std::array<Points, lag_count> waves{};
    for (int lag = 0; lag < lag_count; ++lag) {
      for (int at = 0; at < slab::lane_count; ++at)
        waves[lag][at] = static_cast<float>(std::cos(2 * pi * lag_at(lag) * at));
    }
    return waves;
  }();
  return table;
}

double sinc(double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); }

// Of a line with itself, at its width times the lag.
using Correlation = double (*)(double cycles);

constexpr std::array<Correlation, 3> shapes{
    sinc,  // flat
    [](double cycles) { return std::exp(-pi * pi / (4 * std::numbers::ln2) * cycles * cycles); },
    [](double cycles) { return std::exp(-pi * cycles); }};

struct Match {
  double width_channels = 0;
  double power = 0;
  double log_likelihood = 0;  // over that of no line
};

// Fits a line's power, and the level under it, by weighted least squares.
class Matcher {
 public:
  explicit Matcher(const Profile& profile) : step_channels_{profile.step_channels} {
    const double cell_blur = std::sqrt(profile.cell_channels * profile.cell_channels - 1);
    for (int index = 0; index < lag_count; ++index) {
      const double lag = lag_at(index) / step_channels_;
      const double unwindowed_fft = std::max(1 - lag, 0.0);
      const double between_points = std::pow(sinc(lag_at(index)), 2);
      blur_[index] = sinc(profile.smear_channels * lag) * unwindowed_fft * sinc(cell_blur * lag) *
                     between_points / (lag_count * step_channels_);
    }
    // Power brings noise with it. The weights follow that only so far: a bright line would be
    // fitted by its wings alone, where it is least like any of the shapes.
    const double brightness = std::max<double>(std::ranges::max(profile.excess), 1);
    const double sigma = profile.cell_sigma * (1 + brightness) / 2;
    // The noise's mean takes in a faint line's power, but not the brightest cells of a strong one.
    const double sunk = 0.7 * profile.raised_mean;
    all_weights_ = 1 / std::max(std::pow(profile.raised_mean / 2, 2), 1e-12 * sigma * sigma);
    for (int at = 0; at < slab::lane_count; ++at) {
      const double noise = sigma * (1 + std::max(profile.excess[at], 0.0F) / brightness);
      weights_[at] = profile.cells[at] / (noise * noise);
      excess_[at] = profile.excess[at] + sunk;
      all_weights_ += weights_[at];
      all_excess_ += weights_[at] * excess_[at];
    }
  }

  [[nodiscard]] Match best_of(Correlation shape, double filter_width_channels) const {
    constexpr int precise_bits = 8;
    const auto misfit = [&](double width) { return -match(shape, width).log_likelihood; };
    return match(shape,
                 boost::math::tools::brent_find_minima(misfit, filter_width_channels / 4,
                                                       filter_width_channels * 2.2, precise_bits)
                     .first);
  }

 private:
  [[nodiscard]] Match match(Correlation shape, double width_channels) const {
    Points model{};
    for (int lag = 0; const Points& wave : cosines()) {
      const double own = shape(width_channels / step_channels_ * lag_at(lag));
      if (std::abs(own) < 1e-5 && shape != shapes.front()) break;  // only a flat line's comes back
      const auto height = static_cast<float>(own * blur_[lag++]);
      for (int at = 0; at < slab::lane_count; ++at) model[at] += height * wave[at];
    }
    double sum = 0, squares = 0, product = 0;
    for (int at = 0; at < slab::lane_count; ++at) {
      const double weighted = weights_[at] * model[at];
      sum += weighted;
      squares += weighted * model[at];
      product += weighted * excess_[at];
    }
    const double covariance = product - sum * all_excess_ / all_weights_;
    const double power = covariance / (squares - sum * sum / all_weights_);
    return power > 0 ? Match{width_channels, power, power * covariance / 2} : Match{};
  }

  double step_channels_;
  std::array<double, lag_count> blur_{};
  std::array<double, slab::lane_count> weights_{}, excess_{};
  double all_weights_ = 0;  // with that of what is known of the level
  double all_excess_ = 0;
};

}  // namespace

// Under a smear, a flat line looks like a Gaussian that is two thirds as wide. So each shape has a
// say by its likelihood, unless it is so far from the best that no width would serve both.
LineShape shape_of(const Profile& profile, double filter_width_channels) {
  constexpr double near_log_widths = 0.3;
  const Matcher matcher{profile};
  std::array<Match, shapes.size()> matches;
  std::ranges::transform(shapes, matches.begin(), [&](Correlation shape) {
    return matcher.best_of(shape, filter_width_channels);
  });
  const Match best = std::ranges::max(matches, {}, &Match::log_likelihood);
  if (!(best.power > 0)) return {filter_width_channels};
  double weights = 0, log_widths = 0, powers = 0;
  for (const Match& match : matches) {
    if (!(match.power > 0)) continue;
    const double log_width = std::log(match.width_channels / best.width_channels);
    const double weight = std::exp(match.log_likelihood - best.log_likelihood -
                                   std::pow(log_width / near_log_widths, 2) / 2);
    weights += weight;
    log_widths += weight * log_width;
    powers += weight * match.power;
  }
  return {best.width_channels * std::exp(log_widths / weights), powers / weights};
}

}  // namespace multibeam::spectra
