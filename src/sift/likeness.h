#pragma once

#include <algorithm>
#include <cmath>

#include "src/sift/event.h"

// The terms in which two events are compared.
namespace multibeam::sift {

inline constexpr double main_lobe_bins = 1.5;
inline constexpr double wander_allowance = 8;  // times the error of a straight line's drift

inline bool is_echo(const Event& event) { return event.kind == io::Kind::autocorr; }
inline bool is_spike(const Event& event) { return event.kind == io::Kind::spike; }
inline bool is_carrier(const Event& event) { return event.kind == io::Kind::carrier; }

// How far its track moves in its own time.
inline double sweep_hz(const Event& event) { return std::abs(event.drift_hz_s) * event.duration_s; }

// Whether its drift is zero, as far as that was measured.
inline bool has_no_drift(const Event& event) {
  return std::abs(event.drift_hz_s) <= event.drift_error_hz_s;
}

// A carrier whose steadiness was measured is steady or doubtful. The worst of the doubtful, which
// have their power from a few moments, are fleeting. Noise seldom takes a tone below either limit.
inline constexpr float least_steadiness = 0.7F;
inline bool is_steady(const Event& event) { return event.steadiness >= least_steadiness; }
inline bool is_doubtful(const Event& event) { return event.steadiness < least_steadiness; }
inline bool is_fleeting(const Event& event) { return event.steadiness < 0.5F; }

// A line that stays in place may give a steady track too, but not one that moves this far.
inline constexpr double swing_bins = 8;
inline bool sweeps_steadily(const Event& event) {
  return is_steady(event) && sweep_hz(event) > swing_bins * event.bandwidth_hz;
}

inline double wider_hz(const Event& a, const Event& b) {
  return std::max(a.bandwidth_hz, b.bandwidth_hz);
}

inline bool similar_resolution(const Event& a, const Event& b) {
  return wider_hz(a, b) <= 8.5 * std::min(a.bandwidth_hz, b.bandwidth_hz);
}

inline bool drifts_agree(const Event& a, const Event& b) {
  return std::abs(a.drift_hz_s - b.drift_hz_s) <= a.drift_error_hz_s + b.drift_error_hz_s;
}

// A fold finds a train at its period, or at a small multiple or fraction of it. A triplet is any
// three of its pulses that are evenly spaced.
inline bool periods_agree(const Event& a, const Event& b) {
  const Event& fast = a.period_s < b.period_s ? a : b;
  const Event& slow = a.period_s < b.period_s ? b : a;
  const auto error_s = [](const Event& event) {
    return 2 * event.period_s / (event.duration_s * event.bandwidth_hz);
  };
  const int most = slow.kind == io::Kind::triplet && fast.kind == io::Kind::pulse ? 64 : 4;
  for (int parts = 1; parts <= 2; ++parts) {
    const double multiple = std::round(parts * slow.period_s / fast.period_s);
    const double tolerance_s =
        std::min<double>(parts * error_s(slow) + multiple * error_s(fast), 0.1 * fast.period_s);
    if (multiple <= most &&
        std::abs(parts * slow.period_s - multiple * fast.period_s) <= tolerance_s) {
      return true;
    }
  }
  return false;
}

// The excess that the signal of `strong` gives a detection like `weak` that lies right on it.
inline double excess_seen_by(const Event& strong, const Event& weak) {
  const double dilution = is_carrier(strong)
                              ? strong.bandwidth_hz / wider_hz(strong, weak)
                              : strong.bandwidth_hz / wider_hz(strong, weak) *
                                    std::min(strong.duration_s / weak.duration_s, 1.0F);
  return strong.excess * dilution;
}

// A line that stands out may stray from the straight track that fits it best.
inline bool may_wander(const Event& event) {
  return event.wanders || (is_carrier(event) && event.significant() && !event.straight);
}

inline double track_error_hz_s(const Event& event) {
  return (may_wander(event) && !event.wanders ? wander_allowance : 1) * event.drift_error_hz_s;
}

}  // namespace multibeam::sift
