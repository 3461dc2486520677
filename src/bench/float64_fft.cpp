#include "src/bench/float64_fft.h"

#include <numbers>

namespace multibeam::bench {

std::vector<std::complex<double>> float64_fft(std::vector<std::complex<double>> values) {
  const std::size_t size = values.size();
  std::vector<std::complex<double>> next(size);
  for (std::size_t half = 1; half < size; half *= 2) {
    const std::size_t run = size / half / 2;
    for (std::size_t bin = 0; bin < half; ++bin) {
      const auto twiddle =
          std::polar(1.0, -std::numbers::pi * static_cast<double>(bin) / static_cast<double>(half));
      for (std::size_t index = 0; index < run; ++index) {
        const auto even = values[2 * bin * run + index];
        const auto odd = twiddle * values[(2 * bin + 1) * run + index];
        next[bin * run + index] = even + odd;
        next[(bin + half) * run + index] = even - odd;
      }
    }
    values.swap(next);
  }
  return values;
}

}  // namespace multibeam::bench
