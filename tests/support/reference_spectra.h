#pragma once

#include <complex>
#include <span>
#include <vector>

#include "kernels/portable.h"

// The stages up to the power spectrum, written plainly and in float64.
namespace multibeam::test {

using Series = std::vector<std::complex<double>>;
using Power = std::vector<std::vector<double>>;  // [spectrum][bin]

Series reference_flatten(std::span<const kernels::Complex> samples, int chunk, int boxcar);

Power reference_power(const Series& flat, double sample_rate_hz, double drift_hz_s, int length);

// The squares of the first half of the DCT-II.
std::vector<double> reference_lags(const std::vector<double>& power);

}  // namespace multibeam::test
