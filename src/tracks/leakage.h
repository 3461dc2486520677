#pragma once

#include <array>
#include <optional>

#include "src/tracks/trace.h"

// The one model: how much power a signal puts into a measurement.
namespace multibeam::tracks {

// How two tracks lie while both last. Bins are the wider one's.
struct Contact {
  double shared_s;
  double nearest_bins;  // less what they stray
  double crossed_bins;  // how far one moves against the other
  bool is_parallel;
};
std::optional<Contact> contact_of(const Trace& a, const Trace& b);

// The most excess power that `signal` may give `measurement`.
double leak(Trace signal, const Trace& measurement);

// How far from its track a signal's leak stands over the noise.
double reach_hz(const Trace& signal);

// What some signals together put into one measurement.
class Leaks {
 public:
  explicit Leaks(const Trace& measurement) : measurement_{measurement} {}

  double add(const Trace& signal);  // returns its leak
  [[nodiscard]] double total() const { return total_; }
  // What compares with the measurement's own_excess(): the median part, if it has a steadiness.
  [[nodiscard]] double lasting() const;
  // Whether they brought the measurement about, and the rest is what noise would give.
  [[nodiscard]] bool explain_it() const;

 private:
  Trace measurement_;
  double total_ = 0;
  std::array<double, steadiness_parts> parts_{};
};

}  // namespace multibeam::tracks
