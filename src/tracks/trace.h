#pragma once

#include <cmath>
#include <cstdint>

#include "io/kind_table.h"
#include "src/tracks/constants.h"
#include "src/tracks/path.h"

namespace multibeam::tracks {

inline constexpr std::uint32_t none = UINT32_MAX;

// A detection as a straight track in time and frequency. It is both a measurement and the signal
// that it may stand for. An autocorrelation has its delay in place of a frequency.
struct Trace {
  double time_s = 0;
  double frequency_hz = 0;
  float drift_hz_s = 0;
  float duration_s = 0;
  float bin_hz = 0;
  float stray_hz = 0;       // how far a traced line wanders to either side
  float excess = 0;         // its power above the noise, in units of the noise
  float adds = 0;           // how many powers that is the mean of
  float coherent_gain = 1;  // if it was added up coherently, by which its true bin is narrower
  float period_s = 0;
  float steadiness = NAN;
  float significance = 0;
  std::uint32_t row = 0;       // the caller's own number for it
  std::uint32_t rank = 0;      // set by an Index
  std::uint32_t pointing = 0;  // one beam of one recording
  io::Kind kind = io::Kind::spike;
  bool removed = false;  // the search took it out of the data, so it left next to no copies
  bool counts_other_scans = false;  // in its significance
  bool keeps_skirts = false;  // power, unlike voltage, stays noisier where it has been subtracted

  [[nodiscard]] double start_s() const { return time_s - duration_s / 2; }
  [[nodiscard]] double end_s() const { return time_s + duration_s / 2; }
  [[nodiscard]] double frequency_at(double when_s) const {
    return frequency_hz + drift_hz_s * (when_s - time_s);
  }
  // Whether the middle of one lies in the time of the other.
  [[nodiscard]] bool overlaps(const Trace& other) const {
    return std::abs(time_s - other.time_s) < std::fmax(duration_s, other.duration_s) / 2;
  }
  [[nodiscard]] double sweep_hz() const { return std::abs(drift_hz_s) * duration_s; }
  [[nodiscard]] double half_width_hz() const { return main_lobe_bins * bin_hz + stray_hz; }

  [[nodiscard]] bool is_spike() const { return kind == io::Kind::spike; }
  [[nodiscard]] bool is_echo() const { return !io::traits_of(kind).has_frequency; }
  [[nodiscard]] bool is_carrier() const { return kind == io::Kind::carrier; }
  [[nodiscard]] bool is_periodic() const { return io::traits_of(kind).is_periodic; }
  [[nodiscard]] io::Extent extent() const { return io::traits_of(kind).extent; }
  // A carrier whose steadiness was not measured is taken to be both.
  [[nodiscard]] bool is_lasting() const { return is_carrier() && !(steadiness < least_lasting); }
  [[nodiscard]] bool is_steady() const { return is_carrier() && !(steadiness < least_steady); }
  // A filterbank's row is fitted to a line even if that comes and goes. In voltages, a track that
  // does not last may only have touched something.
  [[nodiscard]] bool is_line() const { return is_lasting() || (is_carrier() && keeps_skirts); }
  // Whether noise would give less than one as strong.
  [[nodiscard]] bool is_significant() const { return significance > 0; }

  // Its excess, in the deviations of noise alone.
  [[nodiscard]] float snr() const { return excess * coherent_gain * std::sqrt(adds); }
  // A power on the scale on which noise scatters it by 1, however strong it is.
  [[nodiscard]] double sigmas_of(double power) const {
    return std::sqrt(adds) * (std::sqrt(1 + 2 * power * coherent_gain) - 1);
  }
  // What it is known to hold all along its track. The rest may be from whatever it crosses.
  [[nodiscard]] double own_excess() const {
    return std::isnan(steadiness) ? excess : steadiness * excess;
  }
  // Its errors grow by the wander that is allowed for.
  [[nodiscard]] Sighting sighting(double wander_hz = 0) const;
};

// The rate of the searched samples tells a traced line's bin from the width that it wanders over.
Trace trace_of(const io::Detection& row, double sample_rate_hz = 0);

}  // namespace multibeam::tracks
