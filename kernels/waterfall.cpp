#include "kernels/waterfall.h"

#include <cmath>
#include <numbers>

namespace multibeam::kernels {

Waterfall::Waterfall(int length, std::int64_t samples)
    : shape_{length, static_cast<int>(samples / (length / 2)) + 1} {}

std::vector<float> Waterfall::make_window() const {
  std::vector<float> window(shape_.length);
  for (int i = 0; i < shape_.length; ++i) {
    const double hann = std::pow(std::sin(std::numbers::pi * (i + 0.5) / shape_.length), 2);
    window[i] = static_cast<float>(std::sin(std::numbers::pi / 2 * hann) * (i % 2 == 0 ? 1 : -1));
  }
  return window;
}

}  // namespace multibeam::kernels
