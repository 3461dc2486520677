#include "src/sift/relations.h"

#include <algorithm>
#include <cmath>
#include <optional>

#include "src/sift/likeness.h"

namespace multibeam::sift {
namespace {

using io::Kind;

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
  // Successive blocks are no copies of each other, and an overlap that short says little, unless
  // a track owes all its power to a moment.
  if (is_carrier(a) && is_carrier(b) && !is_fleeting(a) && !is_fleeting(b) &&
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

bool has_few_periods(const Event& event) {
  return event.periodic() && event.period_s > event.duration_s / 8;
}

bool lights_up(const Event& line, const Event& fold) {
  // A detection holds only that part of a wandering or pulsed line which stays in its bin.
  constexpr double unseen_margin = 4;
  if (!has_few_periods(fold) || !(is_carrier(line) || is_spike(line)) || drifts_agree(line, fold)) {
    return false;
  }
  const std::optional<Contact> meeting = contact(line, fold);
  if (!meeting || meeting->nearest_bins > main_lobe_bins) return false;
  const double smear_hz = std::abs(line.drift_hz_s - fold.drift_hz_s) / fold.bandwidth_hz;
  const double gain =
      line.excess * line.bandwidth_hz / std::max<double>(fold.bandwidth_hz, smear_hz);
  const double adds = fold.kind == Kind::pulse ? fold.duration_s / fold.period_s : 1;
  return unseen_margin * gain >= adds * fold.excess;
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
    const bool one_pulse = is_spike(weak) && similar_resolution(strong, weak);
    return one_pulse ? on_it
                     : same_track(*meeting) && drifts_agree(strong, weak) && strong.significant();
  }
  // A pulse that is shorter than its spectrum may take any drift. A tone that drifts must not take
  // it for that, since it crosses many other lines.
  if (is_carrier(strong) && has_no_drift(strong) && on_it && is_spike(weak) &&
      similar_resolution(strong, weak)) {
    return true;
  }
  const bool along_it = strong.removed || std::abs(strong.drift_hz_s - weak.drift_hz_s) <=
                                              2 * (strong.drift_error_hz_s + weak.drift_error_hz_s);
  if (same_track(*meeting) && along_it && could_be_same_tone(strong, weak)) return true;
  if (lights_up(strong, weak)) return true;
  // The search leaves the skirts of a broad line behind.
  constexpr double alongside_hz_s = 0.1;
  if (strong.wanders && on_it && is_carrier(weak) &&
      std::abs(strong.drift_hz_s - weak.drift_hz_s) <= alongside_hz_s) {
    return true;
  }
  if (strong.removed) return false;
  // What is left are sidelobes, and tracks at a wrong drift, which gather power as they cross.
  const double sidelobe = on_it ? 1 : 0.4 / std::pow(meeting->nearest_bins, 2);
  const double crossed_bins =
      std::abs(strong.drift_hz_s - weak.drift_hz_s) * weak.duration_s / wider_hz(strong, weak);
  const double leak = excess_seen_by(strong, weak) * sidelobe;
  if (is_carrier(weak)) return leak / std::max(crossed_bins, 1.0) >= 0.2 * weak.excess;
  if (is_carrier(strong) && is_spike(weak))
    return leak / std::max(crossed_bins / 2, 1.0) >= 0.2 * weak.excess;
  return leak >= 0.2 * weak.excess && (is_spike(weak) || strong.significant());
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
  if (!is_spike(lender)) return 0;
  const double smear_bins = apart_hz_s / (wider * wider);
  return lender.excess * std::min(lender.bandwidth_hz, carrier.bandwidth_hz) / wider *
         std::min(main_lobe_bins - meeting->nearest_bins, 1.0) / std::max(smear_bins / 2, 1.0);
}

bool coincide(const Event& a, const Event& b) {
  const std::optional<Contact> meeting = contact(a, b);
  if (!meeting || meeting->nearest_bins > main_lobe_bins) return false;
  // A line near the threshold of removal is one row in one beam, and many spikes in another.
  if (is_spike(a) && b.removed) return explains(b, a);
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

bool tangled(const Event& a, const Event& b) {
  constexpr double middle_bins = 60;
  constexpr double end_bins = 160;
  if (!is_carrier(b) || b.removed || !b.significant()) return false;
  const std::optional<Contact> meeting = contact(a, b);
  return meeting && meeting->nearest_bins <= main_lobe_bins && meeting->farthest_bins <= end_bins &&
         std::abs(a.frequency_hz - b.frequency_at(a.time_s)) <= middle_bins * a.bandwidth_hz;
}

}  // namespace multibeam::sift
