#pragma once

#include <chrono>
#include <cmath>
#include <vector>

#include "io/results/candidates.h"
#include "io/settings/presets.h"
#include "src/upgrade/trials.h"

// Records and detections as a search of 107 s blocks would give them.
namespace multibeam::test {

inline constexpr double rate_hz = 9765.625;
inline constexpr double center_hz = 1420e6;
inline constexpr std::int64_t block_samples = 1 << 20;
inline constexpr double block_s = block_samples / rate_hz;
inline constexpr double strong_line_thresh = 30;

// Beams 0.1° wide, `spacing_deg` apart; at unknown places if that is 0.
inline io::InputRecord scan(int start_s = 0, int beams = 1, double spacing_deg = 0) {
  io::InputRecord input{
      .info = io::RecordingInfo{
          .path = "/scans/" + std::to_string(start_s) + ".h5",
          .sample_rate_hz = rate_hz,
          .center_frequency_hz = {center_hz},
          .samples = block_samples,
          .start_time = io::UtcTime{std::chrono::seconds{1'700'000'000 + start_s}},
          .beam_width_deg = 0.1}};
  for (int beam = 0; beam < beams; ++beam) {
    input.info.beams.push_back(spacing_deg > 0 ? io::Beam{"", 10.0, beam * spacing_deg}
                                               : io::Beam{});
  }
  io::Settings settings = io::preset("quick");
  settings.kinds = {io::Kind::spike, io::Kind::carrier, io::Kind::pulse, io::Kind::autocorr};
  settings.fft_lengths = {512, 16384};
  settings.autocorr_fftlen = 16384;
  input.workloads = {{.settings = settings,
                      .block_samples = block_samples,
                      .sample_rate_hz = rate_hz,
                      .blocks = static_cast<double>(beams)}};
  return input;
}

inline io::RunRecord record_of(std::vector<io::InputRecord> inputs) {
  return upgrade::with_trials({.inputs = std::move(inputs)});
}

// A signal that is `offset_hz` from the centre at time 0.
struct Line {
  double offset_hz = 0;
  double drift_hz_s = 0;
  int beam = 0;
  int input = 0;

  [[nodiscard]] io::Detection spike(double time_s, double power, int length = 16384) const {
    return {.input = input,
            .beam = beam,
            .time_s = time_s,
            .frequency_hz = center_hz + offset_hz + drift_hz_s * time_s,
            .start_frequency_hz = center_hz + offset_hz,
            .drift_hz_s = drift_hz_s,
            .fft_length = length,
            .bandwidth_hz = rate_hz / length,
            .power = power,
            .duration_s = length / rate_hz};
  }
  [[nodiscard]] io::Detection carrier(double power, int block = 0) const {
    io::Detection row = spike((block + 0.5) * block_s, power);
    row.kind = io::Kind::carrier;
    row.duration_s = block_s;
    if (power >= strong_line_thresh) row.origin = io::Origin::removed_line;
    return row;
  }
  [[nodiscard]] io::Detection gauged(double power, double steadiness, int block = 0) const {
    io::Detection row = carrier(power, block);
    row.steadiness = steadiness;
    row.origin = io::Origin::detector;
    return row;
  }
  [[nodiscard]] io::Detection pulse(double period_s, double power = 3) const {
    io::Detection row = spike(block_s / 2, power, 512);
    row.kind = io::Kind::pulse;
    row.duration_s = block_s;
    row.period_s = period_s;
    row.snr = power * std::sqrt(std::floor(block_s / period_s));
    return row;
  }
  [[nodiscard]] io::Detection echo(double delay_s) const {
    io::Detection row = spike(30, 60);
    row.kind = io::Kind::autocorr;
    row.delay_s = delay_s;
    return row;
  }
};

}  // namespace multibeam::test
