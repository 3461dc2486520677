#pragma once

#include <map>

#include "src/sift/signals.h"

namespace multibeam::sift {

// How busy the band is where the sky cannot be the cause: in an OFF scan, or else in several beams.
class LocalLines {
 public:
  explicit LocalLines(const Signals& signals);

  // In the surroundings of a frequency, at one time.
  [[nodiscard]] double near(double frequency_hz) const;
  // Of those, the ones whose drift is in the octave under the row's, or higher.
  [[nodiscard]] double near_and_as_fast(const Trace& row) const;

 private:
  using LinesUpTo = std::map<double, double>;  // by frequency

  LinesUpTo all_;
  std::map<int, LinesUpTo> by_octave_;  // of their drift
};

}  // namespace multibeam::sift
