#include <array>
#include <complex>
#include <numbers>
#include <valarray>

#include "kernels/cuda/interpolation.h"

namespace multibeam::kernels::gpu {

// Least squares at Chebyshev's nodes. The ridge keeps the taps under 1, or they would magnify the
// base's rounding.
TapFit::TapFit() : moments{}, weights{} {
  using Precise = std::complex<double>;
  using std::numbers::pi;
  constexpr double ridge = 1e-6;
  // The normal equations, with one right-hand side for each moment.
  std::array<std::valarray<Precise>, tap_count> rows;
  rows.fill(std::valarray<Precise>(tap_count + fitted_moments));
  for (int moment = 0; moment < fitted_moments; ++moment) {
    const double angle = pi * (moment + 0.5) / fitted_moments;
    const double weight = std::sin(angle) * pi / 2 / fitted_moments;
    moments[moment] = static_cast<float>(std::cos(angle) / 2);
    const auto wave = [&](int tap) {
      return std::polar(1.0, -pi * (tap - tap_bins) * (moments[moment] + 0.5));
    };
    for (int tap = 0; tap < tap_count; ++tap) {
      const Precise own = rows[tap][tap_count + moment] = weight * conj(wave(tap));
      for (int other = 0; other < tap_count; ++other) rows[tap][other] += own * wave(other);
    }
  }
  for (int tap = 0; tap < tap_count; ++tap) rows[tap][tap] += ridge;
  for (int tap = 0; tap < tap_count; ++tap) {
    rows[tap] /= Precise{rows[tap][tap]};
    for (int other = 0; other < tap_count; ++other) {
      if (other != tap) rows[other] -= Precise{rows[other][tap]} * rows[tap];
    }
  }
  for (int moment = 0; moment < fitted_moments; ++moment) {
    for (int tap = 0; tap < tap_count; ++tap) {
      const std::complex<float> weight{rows[tap][tap_count + moment]};
      weights[moment][tap] = {weight.real(), weight.imag()};
    }
  }
}

}  // namespace multibeam::kernels::gpu
