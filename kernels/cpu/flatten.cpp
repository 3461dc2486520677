#include "kernels/cpu/flatten.h"

#include <algorithm>
#include <cmath>

namespace multibeam::kernels::cpu {

Flattener::Flattener(const Fft& fft, int boxcar)
    : fft_{fft},
      size_{fft.shape().length},
      boxcar_{boxcar},
      samples_(size_),
      spectrum_(size_),
      power_(size_),
      sums_(size_) {}

void Flattener::run(std::span<const Complex> chunk, float* real, float* imag) {
  const auto bin_at = [size = size_](int frequency) { return (frequency + size / 2) & (size - 1); };
  std::ranges::copy(chunk, samples_.begin());
  fft_.run(samples_.data(), spectrum_.data());
  for (int frequency = 0; frequency < size_; ++frequency) {
    const std::complex<double> value = spectrum_[bin_at(frequency)];
    power_[frequency] = value.real() * value.real() + value.imag() * value.imag();
  }
  sum_boxcars();
  const double scale = 2.0 * boxcar_ / size_ / size_;
  for (int frequency = 0; frequency < size_; ++frequency) {
    const double sum = sums_[std::clamp(frequency - boxcar_ / 2 + 1, 0, size_ - boxcar_)];
    const double gain = sum > 0 ? std::sqrt(scale / sum) : 0;
    Complex& value = spectrum_[bin_at(frequency)];
    // Conjugating before and after turns the forward transform into the inverse.
    value = {static_cast<float>(value.real() * gain), static_cast<float>(-value.imag() * gain)};
  }
  fft_.run(spectrum_.data(), samples_.data());
  for (int sample = 0; sample < size_; ++sample) {
    real[sample] = samples_[sample].real();
    imag[sample] = -samples_[sample].imag();
  }
}

// A running sum would keep the rounding error of a strong line after leaving it behind. Instead,
// each boxcar is the end of one stretch of `boxcar_` bins plus the start of the next.
void Flattener::sum_boxcars() {
  for (int start = 0; start + boxcar_ <= size_; start += boxcar_) {
    double tail = 0;
    for (int first = start + boxcar_ - 1; first >= start; --first) {
      sums_[first] = tail += power_[first];
    }
    double head = 0;
    for (int first = start + 1; first < start + boxcar_ && first + boxcar_ <= size_; ++first) {
      sums_[first] += head += power_[first + boxcar_ - 1];
    }
  }
}

}  // namespace multibeam::kernels::cpu
