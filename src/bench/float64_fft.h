#pragma once

#include <complex>
#include <vector>

namespace multibeam::bench {

// The yardstick for the engines' transforms, so it shares no library with them. Forward and
// unscaled. The length is a power of two.
std::vector<std::complex<double>> float64_fft(std::vector<std::complex<double>> values);

}  // namespace multibeam::bench
