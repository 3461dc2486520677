#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>
#include <vector>

#include "kind.h"  // by its place beside this file, since both are installed

namespace multibeam::io {

inline constexpr double not_applicable = std::numeric_limits<double>::quiet_NaN();
inline constexpr int summed_polarizations = -1;

// How a row was found.
enum class Origin : std::uint8_t {
  detector,      // its kind's detector; in voltages, it holds what falls in one bin
  removed_line,  // traced, and taken out or turned down, before the detectors ran
  follow_up,     // a carrier too faint for its detector, which only coherent_power measures
  cadence,       // a line whose score is that of several scans together
  unstated       // only while a file without the column is being read
};

constexpr std::string_view name_of(Origin origin) {
  constexpr std::array names{"detector", "removed_line", "follow_up", "cadence", ""};
  return names.at(static_cast<std::size_t>(origin));
}

// One row of a result. Powers are in units of the mean noise.
struct Detection {
  Kind kind = Kind::spike;
  std::int32_t input = 0;
  std::int32_t beam = 0;
  std::int32_t polarization = 0;
  std::int32_t channel = 0;
  double time_s = 0;  // the middle of the event
  double mjd = not_applicable;
  double frequency_hz = 0;        // at time_s; the band's centre for an autocorrelation
  double start_frequency_hz = 0;  // carried back to time 0
  double drift_hz_s = 0;
  std::int64_t fft_length = 0;
  double bandwidth_hz = 0;
  double power = 0;
  std::int64_t merged = 1;
  double duration_s = 0;  // of the spectrum, crossing, window or block that held the event
  double ra_deg = not_applicable;
  double dec_deg = not_applicable;
  double period_s = not_applicable;  // pulse, triplet
  double delay_s = not_applicable;   // autocorr: the true lag
  double mean_power = not_applicable;
  double snr = not_applicable;              // pulse
  double thresh = not_applicable;           // pulse: the snr that it had to pass
  double sigma = not_applicable;            // gaussian: width in points of the profile
  double chisqr = not_applicable;           // gaussian
  double null_chisqr = not_applicable;      // gaussian
  double max_power = not_applicable;        // gaussian
  double score = not_applicable;            // what the best of a kind is chosen by
  double steadiness = not_applicable;       // carrier: 1 if it lasts, 0 if it owes all to a moment
  double curvature_hz_s2 = not_applicable;  // carrier: how fast its drift changes
  double coherent_power = not_applicable;   // carrier: in one bin of its whole duration
  double width_hz = not_applicable;         // in a filterbank: at half power, without the smear
  std::int64_t lines = 1;                   // of a comb or a modulated carrier
  double spacing_hz = not_applicable;       // between those lines
  std::int32_t profile_bins = 0;            // gaussian, pulse: points in the fit or the fold
  std::vector<std::uint8_t> profile;        // those points, scaled to 0..255; empty for a long fold
  Origin origin = Origin::detector;

  [[nodiscard]] bool is_only_coherent() const { return origin == Origin::follow_up; }
};

// The highest score of each kind, reported or not, by index_of(kind).
using BestSignals = std::array<std::optional<Detection>, all_kinds.size()>;

}  // namespace multibeam::io
