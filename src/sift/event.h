#pragma once

#include <cstdint>

#include "io/results/candidates.h"

namespace multibeam::sift {

// What joining needs of a detection: a straight track in time and frequency. An autocorrelation has
// its delay in place of a frequency, and the delay's resolution in place of a bandwidth.
struct Event {
  double time_s;  // on the clock that all inputs share
  double frequency_hz;
  float drift_hz_s;
  float drift_error_hz_s;
  float duration_s;
  float bandwidth_hz;
  float excess;  // power above the noise, in units of the noise
  float period_s;
  float significance;
  float steadiness;    // of a carrier; NaN if it is not known
  std::uint32_t row;   // in the order of reading
  std::uint32_t rank;  // 0 is the most significant
  std::uint32_t feed;  // see Feeds
  io::Kind kind;
  io::Flags flags;    // those that it earns alone
  bool removed : 1;   // a strong line, which the search took out, so that it left no copies
  bool wanders : 1;   // its bandwidth is the width that it strays over
  bool straight : 1;  // it is known to keep its track from one block or scan to another

  [[nodiscard]] double start_s() const { return time_s - duration_s / 2; }
  [[nodiscard]] double end_s() const { return time_s + duration_s / 2; }
  [[nodiscard]] double frequency_at(double when_s) const {
    return frequency_hz + drift_hz_s * (when_s - time_s);
  }
  [[nodiscard]] bool periodic() const {
    return kind == io::Kind::pulse || kind == io::Kind::triplet;
  }
  // Whether noise would give less than one as strong.
  [[nodiscard]] bool significant() const { return significance > 0; }
};

inline constexpr std::uint32_t no_event = UINT32_MAX;

// No event reaches farther from its track.
inline constexpr double farthest_sidelobe_bins = 8;

// A part of the time-frequency plane: a track that widens away from its middle.
struct Corridor {
  double start_s, end_s;
  double time_s, frequency_hz, drift_hz_s;
  double half_width_hz;
  double widening_hz_s;
};

}  // namespace multibeam::sift
