#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "io/recording.h"
#include "kernels/cpu/fft.h"

namespace multibeam::cutout {

// Moves a frequency to 0 Hz, filters, and keeps every so many samples, by overlapping FFTs.
class Decimator {
 public:
  static constexpr int frame_samples = 256;  // of the output
  static constexpr int most_factor = 1 << 15;
  // Of the output's band. Outside it the gain falls to -60 dB by the edge, so little aliases.
  static constexpr double flat_share = 0.8;

  // Gives the input's samples from `first` on, which may lie before or after it.
  using Source = std::function<void(std::int64_t first, std::span<io::Sample> out)>;

  explicit Decimator(int factor);  // a power of two

  // Output n lies at input n * factor, and is NaN if an input near there is. `center_bin` is in
  // steps of the output's rate over frame_samples.
  void read(const Source& source, std::int64_t center_bin, std::int64_t first,
            std::span<io::Sample> out);

 private:
  void make_frame(const Source& source, std::int64_t center_bin, std::int64_t first);

  int factor_;
  kernels::cpu::Fft forward_, inverse_;
  kernels::cpu::Buffer<io::Sample> wide_, narrow_;
  std::vector<float> gains_;  // by rising frequency
};

}  // namespace multibeam::cutout
