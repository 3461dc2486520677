#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include "io/results/results.h"

namespace multibeam::validate {

// How far two detections may differ and be the same signal. These are SETI@home's validator's.
struct Tolerances {
  double ra_deg = 0.00066 * 15;
  double dec_deg = 0.01;
  double time_s = 1;
  double frequency_hz = 0.01;
  double drift_hz_s = 0.01;
  double pulse_period_s = 0.01;
  double relative = 0.01;  // powers, widths, chi-squares, delays and a triplet's period
  double lines = 0;
};

// Tight enough to show a wrong drift grid.
inline constexpr Tolerances strict_tolerances{
    .time_s = 0.02, .drift_hz_s = 1e-4, .relative = 0.002};

struct Difference {
  enum class Type : std::uint8_t {
    missing,  // only the reference has it
    extra,    // only the result has it
    off,      // both have it, and a value is out of tolerance
  };
  Type type = Type::missing;
  bool best = false;     // it is the best of its kind, not a reported signal
  io::Detection signal;  // the reference's, unless it is extra
  std::string detail;    // which values are off, or how narrowly it passed
};

struct Comparison {
  std::size_t result_signals = 0;  // best signals included
  std::size_t reference_signals = 0;
  std::size_t paired = 0;
  bool same_order = true;  // every reported signal's partner is in the same row
  std::vector<Difference> differences;

  [[nodiscard]] bool agrees() const { return differences.empty(); }
  [[nodiscard]] bool weakly_similar() const {
    return 2 * paired >= result_signals && 2 * paired >= reference_signals;
  }
};

// Pairs as many signals one to one as can be, and the best of each kind. Frequencies and times are
// the file's: on the sky, and since the recording's start.
Comparison compare(const io::Result& result, const io::Result& reference,
                   const Tolerances& tolerances);

// A line for each of the first differences, and a verdict.
std::string describe(const Comparison& comparison, std::size_t most_lines = 50);

}  // namespace multibeam::validate
