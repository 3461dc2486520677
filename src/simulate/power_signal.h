#pragma once

#include <cstdint>
#include <span>

#include "io/spectra/filterbank.h"
#include "src/cutout/power_patch.h"
#include "src/simulate/scene.h"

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
  // The part of a row in which the signal is on.
  struct Stay {
    double start_s = 0;
    double end_s = 0;
    double travel = 0;  // in channels, at most
  };

  void add_tone(std::int64_t row, const Stay& stay, std::int64_t first_channel,
                std::span<float> pixels) const;
  void add_wide_line(std::int64_t row, const Stay& stay, std::int64_t first_channel,
                     std::span<float> pixels) const;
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
