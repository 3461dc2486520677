#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "io/spectra/filterbank.h"
#include "src/cutout/power_patch.h"
#include "src/simulate/line_spectrum.h"

namespace multibeam::simulate {

// A signal as unwindowed FFTs would show it: spread by their sidelobes, smeared by its drift, and
// beating with the noise. One that has a width is itself noise.
class PowerSignal {
 public:
  struct Channels {
    double low = 0;
    double high = 0;
  };

  PowerSignal(Signal signal, const io::FilterbankInfo& info, cutout::PixelNoise noise,
              std::uint64_t seed);

  void add(std::int64_t row, std::int64_t first_channel, std::span<float> pixels) const;
  // In that time it adds nothing outside these.
  [[nodiscard]] Channels reach_between(double from_s, double to_s) const;

 private:
  // Of the part of a row in which the signal is on.
  [[nodiscard]] std::vector<Sweep> sweeps_between(double start_s, double end_s) const;
  [[nodiscard]] double channel_at(double time_s) const;
  [[nodiscard]] double time_at_full_power_s(double from_s, double to_s) const;
  [[nodiscard]] float with_signal(float noise, double signal, std::uint64_t seed) const;

  Signal signal_;
  std::uint64_t seed_;
  double middle_channel_;
  double channel_step_hz_;
  double row_s_;
  double adds_;   // the powers in a pixel
  double power_;  // in a pixel that holds all of it
  double noise_mean_;
  double width_channels_;
  double reach_channels_;
};

}  // namespace multibeam::simulate
