#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// Every window of every bin of a batch. A window's number is its index in `means`, which is
// [series][window][position].
struct WindowedPower {
  PowerArray power;
  Windows windows;
  int fft_length;
  float* means;

  struct Place {
    int series, window, position;
  };

  [[nodiscard]] MULTIBEAM_SHARED std::size_t count(int series) const {
    return static_cast<std::size_t>(series) * windows.count * fft_length;
  }
  [[nodiscard]] MULTIBEAM_SHARED std::size_t number_of(const Place& place) const {
    return count(place.series) + static_cast<std::size_t>(place.window) * fft_length +
           place.position;
  }
  [[nodiscard]] MULTIBEAM_SHARED Place place_of(std::uint32_t number) const {
    const auto row = static_cast<int>(number / fft_length);
    return {row / windows.count, row % windows.count, static_cast<int>(number % fft_length)};
  }
  // Its other values follow, fft_length apart.
  [[nodiscard]] MULTIBEAM_SHARED const float* first_value(const Place& place) const {
    const std::size_t spectrum = static_cast<std::size_t>(place.series) * windows.spectra +
                                 window_start(windows, place.window);
    return power.values + spectrum * fft_length + place.position;
  }
};

// Fills in the means, and lists the windows in which three values reach `hot_threshold` times
// theirs. No other can hold a triplet.
void measure_windows(const Batch& batch, const WindowedPower& windowed, float hot_threshold,
                     const WorkList& hot_windows, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
