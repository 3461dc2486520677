#include "src/sift/recurrences.h"

#include <algorithm>
#include <cmath>

#include "src/sift/likeness.h"

namespace multibeam::sift {
namespace {

// A drift that is known no better than this says nothing about where a signal goes.
constexpr double unresolved_drift_hz_s = 2;
constexpr double longest_pause_s = 10;  // between the bursts of one candidate

double farthest_stray_hz(const Event& event) {
  if (!may_wander(event)) return 0;
  return (event.wanders ? 0.5 : 4 * wander_allowance) * event.bandwidth_hz;
}

double sequel_reach_s(const Event& event) {
  return (is_carrier(event) ? 32 : 8) * event.duration_s;
}

bool repeats_as_burst(const Event& event) { return is_spike(event) && event.significant(); }

bool leads_across_scans(const Event& event) {
  return event.periodic() || event.drift_error_hz_s <= unresolved_drift_hz_s;
}

// Whether its drift may be only one swing of a line that stays in place.
bool may_stay(const Event& event) {
  return std::abs(event.drift_hz_s) <= (event.wanders ? 4 : 1) * track_error_hz_s(event);
}

// A line too weak to be traced is found as the tangent to one of its swings, a different one in
// each scan. It is known by staying in place.
bool hovers_at(const Event& event, const Event& other) {
  const double swing_hz = swing_bins * event.bandwidth_hz;
  return !event.wanders && sweep_hz(event) <= 4 * swing_hz &&
         std::abs(other.frequency_hz - event.frequency_hz) <= swing_hz;
}

bool are_alike(const Event& a, const Event& b) {
  return std::max(a.excess, b.excess) <= 5 * std::min(a.excess, b.excess);
}

bool hover_together(const Event& a, const Event& b) {
  return may_wander(a) && may_wander(b) && are_alike(a, b) && hovers_at(a, b) && hovers_at(b, a);
}

// A track that only touches some line says nothing of where a steady tone went.
bool differ_in_steadiness(const Event& a, const Event& b) {
  return (is_steady(a) && is_fleeting(b)) || (is_fleeting(a) && is_steady(b));
}

// A pulsed line is one broad row where it was taken out, and single spikes where it was not.
bool bursts_within(const Event& line, const Event& burst) {
  return line.removed && may_stay(line) && is_spike(burst) &&
         std::abs(burst.frequency_hz - line.frequency_hz) <=
             main_lobe_bins * wider_hz(line, burst) &&
         excess_seen_by(line, burst) >= 0.1 * burst.excess;
}

// The looser test of two scans for lines that are not straight. A sky tone that passes such a line
// differs from it in drift, or by far in strength.
bool wanders_to(const Event& guide, const Event& other) {
  if ((is_steady(guide) && is_doubtful(other)) || (is_doubtful(guide) && is_steady(other))) {
    return false;
  }
  const double later_s = other.time_s - guide.time_s;
  const double step_hz = other.frequency_hz - guide.frequency_hz;
  const double tolerance_hz =
      main_lobe_bins * wider_hz(guide, other) +
      std::min(track_error_hz_s(guide) * std::abs(later_s), farthest_stray_hz(guide));
  const auto [least_hz_s, most_hz_s] =
      std::minmax({track_error_hz_s(guide), track_error_hz_s(other)});
  const bool alike = are_alike(guide, other);
  const bool same_drift =
      std::abs(guide.drift_hz_s - other.drift_hz_s) <= (alike ? most_hz_s : least_hz_s);
  if (guide.wanders && may_stay(guide) && std::abs(step_hz) <= tolerance_hz + sweep_hz(guide) &&
      (may_stay(other) || (alike && (same_drift || hovers_at(other, guide))))) {
    return true;
  }
  return same_drift && std::abs(step_hz - guide.drift_hz_s * later_s) <= tolerance_hz;
}

}  // namespace

Corridor sequel_corridor(const Event& event) {
  const double reach_s = std::max(sequel_reach_s(event) + event.duration_s,
                                  repeats_as_burst(event) ? longest_pause_s : 0);
  return {.start_s = event.time_s - reach_s,
          .end_s = event.time_s + reach_s,
          .time_s = event.time_s,
          .frequency_hz = event.frequency_hz,
          .drift_hz_s = event.drift_hz_s,
          .half_width_hz = (event.periodic() ? 4 : main_lobe_bins) * event.bandwidth_hz,
          .widening_hz_s = 2 * track_error_hz_s(event)};
}

std::optional<double> sequel_mismatch(const Event& event, const Event& other) {
  const double later_s = other.time_s - event.time_s;
  const double gap_s = std::abs(later_s) - (event.duration_s + other.duration_s) / 2;
  const double lateness = std::max(gap_s, 0.0) / std::max(event.duration_s, other.duration_s);
  const double step_hz = other.frequency_hz - event.frequency_hz;
  if (is_echo(event) != is_echo(other) || event.periodic() != other.periodic() ||
      !similar_resolution(event, other)) {
    return {};
  }
  // A spike in mid-carrier that the carrier does not explain belongs to something that crosses it,
  // and so may one that lies far along its track.
  if (is_carrier(event) != is_carrier(other) &&
      (gap_s < -std::min(event.duration_s, other.duration_s) / 2 ||
       gap_s > std::min(sequel_reach_s(event), sequel_reach_s(other)))) {
    return {};
  }
  // A tone may fade in the next block, but over a gap a fleeting track meets others by chance.
  if ((is_fleeting(event) || is_fleeting(other)) &&
      lateness >= (differ_in_steadiness(event, other) ? 0.05 : 1)) {
    return {};
  }
  // Only a train that fills several bins goes on sideways.
  if (!event.periodic() && std::abs(later_s) < std::max(event.duration_s, other.duration_s) / 16) {
    return {};
  }
  if (repeats_as_burst(event) && repeats_as_burst(other) && gap_s <= longest_pause_s &&
      std::abs(step_hz) <= 1.01 * wider_hz(event, other)) {
    return lateness;
  }
  // Wander is allowed for only between neighbours; over a gap it would reach other signals.
  const auto error_hz_s = [&](const Event& one) {
    return lateness < 1 ? track_error_hz_s(one) : one.drift_error_hz_s;
  };
  const double own = error_hz_s(event);
  const double others = error_hz_s(other);
  if (gap_s > std::max(sequel_reach_s(event), sequel_reach_s(other)) ||
      std::abs(event.drift_hz_s - other.drift_hz_s) > own + others) {
    return {};
  }
  if (event.periodic() && !periods_agree(event, other)) return {};
  const double drift_hz_s =
      is_echo(event) ? 0
                     : std::lerp<double>(event.drift_hz_s, other.drift_hz_s, own / (own + others));
  const double tolerance_hz = (event.periodic() ? 4 : main_lobe_bins) * wider_hz(event, other) +
                              std::min(own, others) * std::abs(later_s);
  const double miss = std::abs(step_hz - drift_hz_s * later_s) / tolerance_hz;
  if (miss > 1) return {};
  return lateness + miss;
}

bool runs_straight_into(const Event& carrier, const Event& other) {
  const double later_s = other.time_s - carrier.time_s;
  return is_carrier(other) && other.significant() && std::abs(later_s) > carrier.duration_s / 2 &&
         drifts_agree(carrier, other) &&
         std::abs(other.frequency_hz - carrier.frequency_at(other.time_s)) <=
             main_lobe_bins * carrier.bandwidth_hz + carrier.drift_error_hz_s * std::abs(later_s);
}

Corridor other_scan_corridor(const Event& event) {
  const bool leads = leads_across_scans(event);
  return {.start_s = -HUGE_VAL,
          .end_s = HUGE_VAL,
          .time_s = event.time_s,
          .frequency_hz = event.frequency_hz,
          .drift_hz_s = leads ? event.drift_hz_s : 0,
          .half_width_hz = main_lobe_bins * event.bandwidth_hz + farthest_stray_hz(event),
          .widening_hz_s = (leads ? event.drift_error_hz_s : 0) +
                           (event.wanders && may_stay(event) ? std::abs(event.drift_hz_s) : 0)};
}

bool recurs(const Event& guide, const Event& other) {
  if (is_echo(guide) != is_echo(other) || guide.periodic() != other.periodic()) return false;
  const double later_s = other.time_s - guide.time_s;
  const double step_hz = other.frequency_hz - guide.frequency_hz;

  if (hover_together(guide, other)) return true;
  if (differ_in_steadiness(guide, other)) return false;
  if (may_wander(guide) && may_wander(other) && wanders_to(guide, other)) return true;
  // A tone that is there in both scans is a carrier in both, and passes other lines' spikes.
  if ((sweeps_steadily(guide) && is_spike(other)) || (is_spike(guide) && sweeps_steadily(other)))
    return false;
  if (bursts_within(guide, other)) return true;
  if (guide.periodic() ? !periods_agree(guide, other)
                       : !similar_resolution(guide, other) &&
                             excess_seen_by(guide, other) < 0.1 * other.excess) {
    return false;
  }
  // The one whose drift is better known leads.
  if (guide.wanders || guide.drift_error_hz_s > other.drift_error_hz_s ||
      !drifts_agree(guide, other))
    return false;
  const Corridor path = other_scan_corridor(guide);
  return std::abs(step_hz - path.drift_hz_s * later_s) <=
         main_lobe_bins * wider_hz(guide, other) + path.widening_hz_s * std::abs(later_s);
}

}  // namespace multibeam::sift
