#pragma once

#include <cstdint>
#include <span>

#include "io/spectra/filterbank.h"
#include "src/cutout/power_patch.h"
#include "src/simulate/scene.h"

namespace multibeam::simulate {

// A signal as unwindowed FFTs would show it: spread by their sidelobes, smeared by its drift, and
// beating with the noise.
class PowerSignal {
 public:
  PowerSignal(Signal signal, const io::FilterbankInfo& info, cutout::PixelNoise noise,
              std::uint64_t seed);

  void add(std::int64_t row, std::int64_t first_channel, std::span<float> pixels) const;

 private:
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
  double reach_channels_;
};

}  // namespace multibeam::simulate
