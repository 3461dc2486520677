#pragma once

#include "io/detection.h"
#include "src/engine/plan.h"

// When one detection is only another's near-copy. docs/interference.md explains the rules.
namespace multibeam::voltage {

// What the rules need of a detection, small enough to scan by the thousand.
struct Trace {
  double time_s, duration_s, frequency_hz, drift_hz_s, bandwidth_hz, delay_s;
  double strength;  // comparable within a kind, across FFT lengths
};

Trace trace_of(const io::Detection& detection);

class MergeRules {
 public:
  explicit MergeRules(const engine::Plan& plan);

  // Whether `strong` accounts for `weak`, both being of this kind.
  [[nodiscard]] bool is_copy(io::Kind kind, const Trace& strong, const Trace& weak) const;

  // How far beyond its own bins, in those bins, a detection can leave copies.
  [[nodiscard]] static double reach_bins(io::Kind kind, const Trace& strong);

  // Whether the carrier is only noise on a track that runs through this one spike.
  [[nodiscard]] bool rests_on_spike(const Trace& carrier, const Trace& spike) const;

  // Whether noise could lift a track that gathers this much from other signals to the carrier's
  // power.
  [[nodiscard]] bool noise_could_complete(const Trace& carrier, double leaked_mean) const;

  // Whether two carriers' tracks meet, and never part by more than neighbour_bins.
  [[nodiscard]] bool are_neighbours(const Trace& a, const Trace& b) const;
  static constexpr double neighbour_bins = 6;

  [[nodiscard]] double band_hz() const { return band_hz_; }

 private:
  [[nodiscard]] double gap_hz(const Trace& a, const Trace& b) const;

  double band_hz_;
  double carrier_adds_ = 1;
  double carrier_threshold_ = 1;
};

}  // namespace multibeam::voltage
