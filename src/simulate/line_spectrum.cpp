// The profile, the smear and the FFT's response are convolved in frequency, so they multiply as
// functions of the lag, and one FFT gives the line's core. Its wings fall as 1/x², and need none.
#include "src/simulate/line_spectrum.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <complex>
#include <map>
#include <numbers>
#include <vector>

#include "kernels/cpu/fft.h"

namespace multibeam::simulate {
namespace {

using std::numbers::pi;

// A wider core is made in cells of several channels, which blurs it by under 1/4000 of its width.
constexpr double most_core_cells = 1 << 16;

double sinc_of(double x) { return x == 0 ? 1 : std::sin(pi * x) / (pi * x); }

// `cycles` is the width times the lag.
double profile_correlation(LineProfile profile, double cycles) {
  if (profile == LineProfile::flat) return sinc_of(cycles);
  const double angle = pi * cycles;
  return std::exp(profile == LineProfile::lorentzian ? -angle
                                                     : -angle * angle / (4 * std::numbers::ln2));
}

// A line about its centre. Lengths are in cells, and lags in spectra.
struct CentredLine {
  LineProfile profile = LineProfile::gaussian;
  double width = 0;
  std::vector<Sweep> sweeps;

  [[nodiscard]] std::complex<double> correlation(double lag) const {
    std::complex<double> sum;
    for (const Sweep& sweep : sweeps) {
      sum +=
          sweep.power * sinc_of(sweep.travel * lag) * std::polar(1.0, 2 * pi * sweep.middle * lag);
    }
    return sum * profile_correlation(profile, width * lag);
  }

  // The wings are this over x².
  [[nodiscard]] double wings() const {
    return correlation(0).real() * wing_strength(profile, width) -
           correlation(1).real() / (2 * pi * pi);
  }

  // Its real part is the spectrum, wrapped round `cells`.
  [[nodiscard]] std::vector<kernels::Complex> wrapped_core(int cells) const {
    std::vector<kernels::Complex> core(cells);
    for (int index = 0; index < cells; ++index) {
      const double lag = static_cast<double>(index) / cells;
      if (profile != LineProfile::flat && profile_correlation(profile, width * lag) < 1e-9) break;
      const double sides = index == 0 ? 1 : 2;  // a negative lag gives the conjugate
      core[index] = kernels::Complex{correlation(lag) * (sides * (1 - lag) / cells)};
    }
    thread_local std::map<int, kernels::cpu::Fft> plans;
    const kernels::cpu::FftShape shape{.length = cells, .in_place = true};
    plans.try_emplace(cells, shape).first->second.run(core.data(), core.data());
    return core;
  }
};

// The sum of 1/(x + m cells)² over all m but 0.
double wrapped_wings(double x, double cells) {
  const double step = pi / cells;
  return x == 0 ? step * step / 3 : std::pow(step / std::sin(step * x), 2) - 1 / (x * x);
}

}  // namespace

double wing_strength(LineProfile profile, double width) {
  return (1 + (profile == LineProfile::lorentzian ? pi * width : 0)) / (2 * pi * pi);
}

void fill_line_spectrum(LineProfile profile, double width, std::span<const Sweep> sweeps,
                        double first_channel, std::span<double> powers) {
  const auto [lowest, highest] = std::ranges::minmax(sweeps, {}, &Sweep::middle);
  const double travel = highest.middle - lowest.middle + std::max(lowest.travel, highest.travel);
  const double centre = std::round((lowest.middle + highest.middle) / 2);
  const double core_channels = 16 * std::max(width, 4.0) + 4 * travel;
  const double cell = std::ceil(core_channels / most_core_cells);
  const auto cells =
      static_cast<int>(std::bit_ceil(static_cast<unsigned>(std::ceil(core_channels / cell))));
  CentredLine line{profile, width / cell};
  for (const Sweep& sweep : sweeps) {
    line.sweeps.push_back(
        {(sweep.middle - centre) / cell, sweep.travel / cell, sweep.power / cell});
  }

  const double wings = line.wings();
  const double middle = ((lowest.middle + highest.middle) / 2 - centre) / cell;
  std::vector<kernels::Complex> core;
  const auto core_at = [&](double x) {
    return core[static_cast<int>(x) & (cells - 1)].real() - wings * wrapped_wings(x, cells);
  };
  for (std::int64_t pixel = 0; pixel < std::ssize(powers); ++pixel) {
    const double x = (first_channel + static_cast<double>(pixel) - centre) / cell;
    if (2 * std::abs(x) >= cells) {
      powers[pixel] = wings / ((x - middle) * (x - middle));
      continue;
    }
    if (core.empty()) core = line.wrapped_core(cells);
    const double below = std::floor(x);
    powers[pixel] =
        x == below ? core_at(x) : std::lerp(core_at(below), core_at(below + 1), x - below);
  }
}

}  // namespace multibeam::simulate
