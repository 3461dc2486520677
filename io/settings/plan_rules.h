#pragma once

// How a plan reads its settings, in the points where searches differ. See docs/algorithm.md.
namespace multibeam::io {

struct PlanRules {
  int first_bin = 0;               // 1 if bin 0 is left out
  bool every_spike = true;         // each local peak of a spectrum, or else its highest bin
  bool every_triplet = false;      // of a window, or else its strongest
  bool gaussians_by_slew = false;  // between the pot_ slews, or else where a crossing can be fitted
  bool steps_by_detectors = true;  // drift steps suit the detectors that run, and coherence_s
  double drift_overshoot_steps = 0.5;  // how far past the limit rates go on, so as to cover it
  bool stops_at_max_signals = false;
  bool operator==(const PlanRules&) const = default;
};

inline constexpr PlanRules seti_at_home_rules{.first_bin = 1,
                                              .every_spike = false,
                                              .every_triplet = true,
                                              .gaussians_by_slew = true,
                                              .steps_by_detectors = false,
                                              .drift_overshoot_steps = 0,
                                              .stops_at_max_signals = true};

}  // namespace multibeam::io
