#include "src/sift/relations.h"

#include <algorithm>
#include <cmath>

namespace multibeam::sift {
namespace {

using io::Kind;

constexpr double main_lobe_bins = 1.5;

// A drift that is known no better than this says nothing about where a signal goes.
constexpr double unresolved_drift_hz_s = 2;
constexpr double wander_allowance = 8;  // times the error of a straight line's drift
constexpr double longest_pause_s = 10;  // between the bursts of one candidate

bool is_echo(const Event& event) { return event.kind == Kind::autocorr; }
bool is_carrier(const Event& event) { return event.kind == Kind::carrier; }

double wider_hz(const Event& a, const Event& b) { return std::max(a.bandwidth_hz, b.bandwidth_hz); }

bool similar_resolution(const Event& a, const Event& b) {
  return wider_hz(a, b) <= 8.5 * std::min(a.bandwidth_hz, b.bandwidth_hz);
}

bool drifts_agree(const Event& a, const Event& b) {
  return std::abs(a.drift_hz_s - b.drift_hz_s) <= a.drift_error_hz_s + b.drift_error_hz_s;
}

// A fold finds a train at its period, or at a small multiple or fraction of it. A triplet is any
// three of its pulses that are evenly spaced.
bool periods_agree(const Event& a, const Event& b) {
  const Event& fast = a.period_s < b.period_s ? a : b;
  const Event& slow = a.period_s < b.period_s ? b : a;
  const auto error_s = [](const Event& event) {
    return 2 * event.period_s / (event.duration_s * event.bandwidth_hz);
  };
  const int most = slow.kind == Kind::triplet && fast.kind == Kind::pulse ? 64 : 4;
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

// How two tracks lie while both last, in bins of the wider one.
struct Contact {
  double nearest_bins;
  double farthest_bins;
};

// Events that abut, as successive spectra do, count as meeting.
double slack_s(const Event& event) { return 0.01 * event.duration_s; }

std::optional<Contact> contact(const Event& a, const Event& b) {
  const double start_s = std::max(a.start_s(), b.start_s());
  const double end_s = std::min(a.end_s(), b.end_s());
  if (start_s - end_s > std::min(slack_s(a), slack_s(b)) || is_echo(a) != is_echo(b)) return {};
  // Successive blocks are no copies of each other, and an overlap that short says little.
  if (is_carrier(a) && is_carrier(b) &&
      end_s - start_s < std::min(a.duration_s, b.duration_s) / 8) {
    return {};
  }
  const double middle_s = (start_s + end_s) / 2;
  const double apart_hz = std::abs(a.frequency_at(middle_s) - b.frequency_at(middle_s));
  const double closing_hz = std::abs((a.drift_hz_s - b.drift_hz_s) * (end_s - start_s)) / 2;
  // The whole width of a wandering line stands for the main lobe of a straight one.
  const auto bin_of = [](const Event& event) {
    return event.bandwidth_hz / (event.wanders ? 2 * main_lobe_bins : 1);
  };
  const double bin_hz = std::max(bin_of(a), bin_of(b));
  return Contact{std::max(apart_hz - closing_hz, 0.0) / bin_hz, (apart_hz + closing_hz) / bin_hz};
}

bool same_track(const Contact& meeting) {
  return meeting.nearest_bins <= main_lobe_bins && meeting.farthest_bins <= 3 * main_lobe_bins;
}

// The excess that the signal of `strong` gives a detection like `weak` that lies right on it.
double excess_seen_by(const Event& strong, const Event& weak) {
  const double dilution = is_carrier(strong)
                              ? strong.bandwidth_hz / wider_hz(strong, weak)
                              : strong.bandwidth_hz / wider_hz(strong, weak) *
                                    std::min(strong.duration_s / weak.duration_s, 1.0F);
  return strong.excess * dilution;
}

// Whether `weak` sits on `strong`, and is either resolved alike or no brighter than that allows. A
// brief burst fills so wide a bin that some line is often in it by chance.
bool could_be_same_tone(const Event& strong, const Event& weak) {
  return (similar_resolution(strong, weak) && is_carrier(strong)) ||
         excess_seen_by(strong, weak) >= 0.1 * weak.excess;
}

double sidelobe_reach_bins(const Event& event) {
  if (is_carrier(event) || is_echo(event)) return main_lobe_bins;
  return std::clamp(std::sqrt(event.excess) / 3.0, main_lobe_bins, farthest_sidelobe_bins);
}

// A line that stands out may stray from the straight track that fits it best.
bool may_wander(const Event& event) {
  return event.wanders || (is_carrier(event) && event.significant());
}

double track_error_hz_s(const Event& event) {
  return (may_wander(event) && !event.wanders ? wander_allowance : 1) * event.drift_error_hz_s;
}

double farthest_stray_hz(const Event& event) {
  if (!may_wander(event)) return 0;
  return (event.wanders ? 0.5 : 4 * wander_allowance) * event.bandwidth_hz;
}

double sequel_reach_s(const Event& event) {
  return (is_carrier(event) ? 32 : 8) * event.duration_s;
}

bool repeats_as_burst(const Event& event) {
  return event.kind == Kind::spike && event.significant();
}

bool leads_across_scans(const Event& event) {
  return event.periodic() || event.drift_error_hz_s <= unresolved_drift_hz_s;
}

// How far a wandering line moves in its own time, its drift included.
double sweep_hz(const Event& event) { return std::abs(event.drift_hz_s) * event.duration_s; }

// Whether its drift may be only one swing of a line that stays in place.
bool may_stay(const Event& event) {
  return std::abs(event.drift_hz_s) <= (event.wanders ? 4 : 1) * track_error_hz_s(event);
}

// The looser test of two scans for lines that are not straight. A sky tone that passes such a line
// differs from it in drift, or by far in strength.
bool wanders_to(const Event& guide, const Event& other) {
  const double later_s = other.time_s - guide.time_s;
  const double step_hz = other.frequency_hz - guide.frequency_hz;
  const double tolerance_hz =
      main_lobe_bins * wider_hz(guide, other) +
      std::min(track_error_hz_s(guide) * std::abs(later_s), farthest_stray_hz(guide));
  const auto [least_hz_s, most_hz_s] =
      std::minmax({track_error_hz_s(guide), track_error_hz_s(other)});
  const bool alike =
      std::max(guide.excess, other.excess) <= 5 * std::min(guide.excess, other.excess);
  const bool same_drift =
      std::abs(guide.drift_hz_s - other.drift_hz_s) <= (alike ? most_hz_s : least_hz_s);
  if (guide.wanders && may_stay(guide) && std::abs(step_hz) <= tolerance_hz + sweep_hz(guide) &&
      (may_stay(other) || (same_drift && alike))) {
    return true;
  }
  return same_drift && std::abs(step_hz - guide.drift_hz_s * later_s) <= tolerance_hz;
}

}  // namespace

double drift_error_hz_s(double bandwidth_hz, double duration_s) {
  constexpr double fastest_hz_s = 50;
  return std::min(2 * bandwidth_hz / duration_s, fastest_hz_s);
}

Corridor surroundings(const Event& event) {
  return {.start_s = event.start_s() - slack_s(event),
          .end_s = event.end_s() + slack_s(event),
          .time_s = event.time_s,
          .frequency_hz = event.frequency_hz,
          .drift_hz_s = event.drift_hz_s,
          .half_width_hz = sidelobe_reach_bins(event) * event.bandwidth_hz,
          .widening_hz_s = 0};
}

bool explains(const Event& strong, const Event& weak) {
  const std::optional<Contact> meeting = contact(strong, weak);
  if (!meeting || meeting->nearest_bins > sidelobe_reach_bins(strong)) return false;
  if (is_echo(strong)) return true;
  const bool on_it = meeting->nearest_bins <= main_lobe_bins;
  if (strong.periodic() && weak.periodic()) {
    // At a wrong drift a fold catches only a part of a train, and so may take any period.
    return periods_agree(strong, weak) ||
           (strong.significance > 10 && strong.significance > 3 * weak.significance);
  }
  if (strong.periodic()) {
    // One of the pulses, or one tooth of the comb that a coherent train has for a spectrum.
    const bool one_pulse = weak.kind == Kind::spike && similar_resolution(strong, weak);
    return one_pulse ? on_it
                     : same_track(*meeting) && drifts_agree(strong, weak) && strong.significant();
  }
  const bool along_it = strong.removed || std::abs(strong.drift_hz_s - weak.drift_hz_s) <=
                                              2 * (strong.drift_error_hz_s + weak.drift_error_hz_s);
  if (same_track(*meeting) && along_it && could_be_same_tone(strong, weak)) return true;
  if (is_carrier(strong) && on_it) {
    // A fold of only a few periods passes on the one moment in which it crosses a line.
    const bool few_periods = weak.kind == Kind::pulse && weak.period_s > weak.duration_s / 8;
    if (few_periods && excess_seen_by(strong, weak) >= weak.excess) return true;
    // The search leaves the skirts of a broad line behind.
    constexpr double alongside_hz_s = 0.1;
    if (strong.wanders && is_carrier(weak) &&
        std::abs(strong.drift_hz_s - weak.drift_hz_s) <= alongside_hz_s)
      return true;
  }
  if (strong.removed) return false;
  // What is left are sidelobes, and tracks at a wrong drift, which gather power as they cross.
  const double sidelobe = on_it ? 1 : 0.4 / std::pow(meeting->nearest_bins, 2);
  const double crossed_bins =
      std::abs(strong.drift_hz_s - weak.drift_hz_s) * weak.duration_s / wider_hz(strong, weak);
  const double leak = excess_seen_by(strong, weak) * sidelobe;
  if (is_carrier(weak)) return leak / std::max(crossed_bins, 1.0) >= 0.2 * weak.excess;
  return leak >= 0.2 * weak.excess && (weak.kind == Kind::spike || strong.significant());
}

Corridor sideband_corridor(const Event& line) {
  constexpr double farthest_bins = 8192;
  Corridor corridor = surroundings(line);
  corridor.half_width_hz = farthest_bins * line.bandwidth_hz;
  return corridor;
}

bool could_be_sideband(const Event& line, const Event& weak) {
  constexpr double faint_significance = 20;
  return is_carrier(weak) && weak.significance < faint_significance &&
         line.excess > 300 * weak.excess && contact(line, weak) &&
         std::abs(line.drift_hz_s - weak.drift_hz_s) <= 1.5 * weak.drift_error_hz_s;
}

double summed_power(const Event& carrier) {
  return carrier.excess * carrier.duration_s * carrier.bandwidth_hz;
}

double power_lent(const Event& lender, const Event& carrier) {
  const std::optional<Contact> meeting = contact(lender, carrier);
  if (!meeting || meeting->nearest_bins > main_lobe_bins || lender.removed) return 0;
  const double wider = wider_hz(lender, carrier);
  const double apart_hz_s = std::abs(lender.drift_hz_s - carrier.drift_hz_s);
  if (is_carrier(lender)) {
    const double crossed_bins = apart_hz_s * carrier.duration_s / wider;
    return lender.rank < carrier.rank ? summed_power(lender) / std::max(crossed_bins / 2, 1.0) : 0;
  }
  if (lender.kind != Kind::spike) return 0;
  const double smear_bins = apart_hz_s / (wider * wider);
  return lender.excess * std::min(lender.bandwidth_hz, carrier.bandwidth_hz) / wider *
         std::min(main_lobe_bins - meeting->nearest_bins, 1.0) / std::max(smear_bins / 2, 1.0);
}

bool coincide(const Event& a, const Event& b) {
  const std::optional<Contact> meeting = contact(a, b);
  if (!meeting || meeting->nearest_bins > main_lobe_bins) return false;
  // A line near the threshold of removal is one row in one beam, and many spikes in another.
  if (a.kind == Kind::spike && b.removed) return explains(b, a);
  if (a.kind != b.kind) return false;
  if (a.periodic()) return periods_agree(a, b);
  if (may_wander(a) && may_wander(b) &&
      std::abs(a.drift_hz_s - b.drift_hz_s) <=
          wander_allowance * std::min(a.drift_error_hz_s, b.drift_error_hz_s)) {
    return true;
  }
  return (is_carrier(a) || similar_resolution(a, b)) && same_track(*meeting);
}

bool mirrors(const Event& line, const Event& image) {
  const double error_hz_s =
      wander_allowance * std::min(line.drift_error_hz_s, image.drift_error_hz_s);
  return line.excess >= 2 * image.excess && line.kind == image.kind &&
         std::abs(line.drift_hz_s - image.drift_hz_s) <= error_hz_s && coincide(line, image) &&
         contact(line, image).value_or(Contact{}).farthest_bins <= 3 * main_lobe_bins;
}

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
  // A spike in mid-carrier that the carrier does not explain belongs to something that crosses it.
  if (is_carrier(event) != is_carrier(other) &&
      gap_s < -std::min(event.duration_s, other.duration_s) / 2)
    return {};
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

bool tangled(const Event& a, const Event& b) {
  constexpr double middle_bins = 60;
  constexpr double end_bins = 160;
  if (!is_carrier(b) || b.removed || !b.significant()) return false;
  const std::optional<Contact> meeting = contact(a, b);
  return meeting && meeting->nearest_bins <= main_lobe_bins && meeting->farthest_bins <= end_bins &&
         std::abs(a.frequency_hz - b.frequency_at(a.time_s)) <= middle_bins * a.bandwidth_hz;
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

  if (may_wander(guide) && may_wander(other) && wanders_to(guide, other)) return true;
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
