#include "kernels/filter_bank.h"

#include <boost/math/special_functions/bessel.hpp>
#include <cmath>
#include <numbers>
#include <stdexcept>

namespace multibeam::kernels {
namespace {

// A Kaiser-windowed sinc. The cutoff, as a share of a subband's rate, puts the 1 dB point and the
// first alias either side of flat_share.
constexpr double cutoff_share = 0.475;
constexpr double kaiser_beta = 9;

// The standard library's writes to a global, which threads would race for.
double bessel_i0(double x) { return boost::math::cyl_bessel_i(0, x); }

}  // namespace

FilterBank::FilterBank(int branches) : branches_{branches} {
  if (branches < 4 || branches % 4 != 0) {
    throw std::invalid_argument{"a filter bank needs a multiple of 4 branches"};
  }
  taps_.resize(static_cast<std::size_t>(branches) * taps_per_branch);
  const std::int64_t middle = lead_samples();
  const double cutoff = cutoff_share / decimation();
  const double scale = 2 * cutoff / bessel_i0(kaiser_beta);
  for (std::int64_t offset = 0; offset < middle; ++offset) {
    const double angle = 2 * std::numbers::pi * cutoff * static_cast<double>(offset);
    const double position = static_cast<double>(offset) / static_cast<double>(middle);
    const double window = bessel_i0(kaiser_beta * std::sqrt(1 - position * position));
    const double sinc = offset == 0 ? 1 : std::sin(angle) / angle;
    taps_[middle - offset] = taps_[middle + offset] = static_cast<float>(scale * window * sinc);
  }
}

}  // namespace multibeam::kernels
