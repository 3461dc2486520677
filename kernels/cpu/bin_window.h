#pragma once

#include <cstdint>
#include <span>

#include "kernels/cpu/buffer.h"
#include "kernels/cpu/power_array.h"

namespace multibeam::kernels::cpu {

// One bin's power over one window, divided by its mean.
class BinWindow {
 public:
  // Takes the first bin of `window`. Returns false if it has no power.
  bool load(const PowerArray& window, int bin, int number) {
    bin_ = bin;
    number_ = number;
    width_ = window.spectra;
    points_.reserve(width_ + most_lanes);
    double sum = 0;
    for (int point = 0; point < width_; ++point) sum += points_[point] = *window.row(point);
    mean_ = static_cast<float>(sum / width_);
    if (!(mean_ > 0)) return false;
    const double per_mean = width_ / sum;
    for (int point = 0; point < width_; ++point) {
      points_[point] = static_cast<float>(points_[point] * per_mean);
    }
    return true;
  }

  // A whole vector can be read from any of them.
  [[nodiscard]] std::span<const float> points() const { return std::span{points_}.first(width_); }
  [[nodiscard]] float mean() const { return mean_; }
  [[nodiscard]] std::uint32_t bin() const { return bin_; }
  [[nodiscard]] std::uint32_t number() const { return number_; }

 private:
  Buffer<float> points_;
  int width_ = 0;
  float mean_ = 0;
  std::uint32_t bin_ = 0;
  std::uint32_t number_ = 0;
};

}  // namespace multibeam::kernels::cpu
