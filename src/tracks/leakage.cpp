#include "src/tracks/leakage.h"

#include <algorithm>
#include <numeric>

namespace multibeam::tracks {
namespace {

// Whether taking the signal out has cleared the other track's way.
bool is_gone(const Trace& signal, const Contact& contact) {
  const bool stays_in_skirt = contact.crossed_bins <= 2 * contact.nearest_bins;
  return signal.removed && !contact.is_parallel && !(signal.keeps_skirts && stays_in_skirt);
}

}  // namespace

std::optional<Contact> contact_of(const Trace& a, const Trace& b) {
  const double start_s = std::max(a.start_s(), b.start_s());
  const double shared_s = std::min(a.end_s(), b.end_s()) - start_s;
  if (!(shared_s > 0) || a.is_echo() != b.is_echo()) return {};
  const double middle_s = start_s + shared_s / 2;
  const double apart_hz = std::abs(a.frequency_at(middle_s) - b.frequency_at(middle_s));
  const double crossed_hz = std::abs(a.drift_hz_s - b.drift_hz_s) * shared_s;
  const double bin_hz = std::max(a.bin_hz, b.bin_hz);
  const double stray_hz = a.stray_hz + b.stray_hz;
  return Contact{shared_s, std::max(apart_hz - crossed_hz / 2 - stray_hz, 0.0) / bin_hz,
                 crossed_hz / bin_hz, crossed_hz <= 2 * (bin_hz + stray_hz)};
}

// The signal's energy that falls into the measurement's bin, over the time that this adds up.
double leak(Trace signal, const Trace& measurement) {
  // A burst may reach into the next spectrum.
  if (signal.is_spike() && measurement.is_spike() && signal.bin_hz <= measurement.bin_hz) {
    signal.duration_s += measurement.duration_s;
  }
  const std::optional<Contact> contact = contact_of(signal, measurement);
  if (!contact) return 0;
  // A tone may sag from its straight track, and a burst is wider than a bin if it is briefer than
  // its spectrum.
  const double sag_bins = measurement.is_spike() ? 1 : 0;
  const double bins = contact->nearest_bins - sag_bins;
  const double excess =
      is_gone(signal, *contact) ? std::min<double>(signal.excess, leftover_excess) : signal.excess;
  const double level = scalloping_margin * excess *
                       std::min(signal.bin_hz / measurement.bin_hz, 1.0F) *
                       (bins <= main_lobe_bins ? 1 : sidelobe_share / (bins * bins));
  // A carrier that is not steady has its power in a part of its time, which may be this part.
  const double lit_share = std::isnan(signal.steadiness)
                               ? 1
                               : std::max<double>(signal.steadiness, 1.0 / steadiness_parts);
  double lit_s =
      contact->shared_s * std::min(std::max(bins, 1.0) / (lit_share * contact->crossed_bins), 1.0);
  if (signal.is_periodic()) {
    const double pulse_s = 1 / signal.bin_hz;
    lit_s = std::max(lit_s * signal.adds * pulse_s / signal.duration_s, std::min(lit_s, pulse_s));
    // A spectrum that holds several pulses gathers them into the teeth of a comb.
    if (contact->is_parallel) lit_s /= std::min(signal.period_s * measurement.bin_hz, 1.0F);
  } else if (measurement.is_periodic() && !contact->is_parallel) {
    // A fold takes one spectrum a period from a line that it crosses. One along it may be pulsed.
    lit_s = std::min(lit_s, std::ceil(lit_s / measurement.period_s) / measurement.bin_hz);
  }
  // Only a tone that keeps to the track adds up coherently along it.
  if (signal.is_spike() || !contact->is_parallel) lit_s /= measurement.coherent_gain;
  return level * lit_s /
         (measurement.is_periodic() ? measurement.adds / measurement.bin_hz
                                    : measurement.duration_s);
}

double reach_hz(const Trace& signal) {
  return signal.half_width_hz() +
         signal.bin_hz * std::sqrt(scalloping_margin * sidelobe_share * signal.excess);
}

double Leaks::add(const Trace& signal) {
  const double whole = leak(signal, measurement_);
  total_ += whole;
  if (whole == 0 || std::isnan(measurement_.steadiness)) return whole;
  // What is left of a line that was taken out is brief, but for its skirts.
  if (signal.removed) {
    const std::optional<Contact> contact = contact_of(signal, measurement_);
    if (!contact || is_gone(signal, *contact)) return whole;
  }
  Trace part = measurement_;
  part.duration_s /= steadiness_parts;
  for (int index = 0; index < steadiness_parts; ++index) {
    part.time_s = measurement_.start_s() + (index + 0.5) * part.duration_s;
    part.frequency_hz = measurement_.frequency_at(part.time_s);
    parts_[index] += leak(signal, part);
  }
  return whole;
}

double Leaks::lasting() const {
  if (std::isnan(measurement_.steadiness)) return total_;
  std::array sorted = parts_;
  std::ranges::sort(sorted);
  return std::midpoint(sorted[steadiness_parts / 2 - 1], sorted[steadiness_parts / 2]);
}

bool Leaks::explain_it() const {
  const auto rest_is_noise = [this](double measured, double leaked) {
    return measurement_.sigmas_of(measured) - measurement_.sigmas_of(leaked) <= luckiest_sigmas;
  };
  return total_ > least_share * measurement_.excess &&
         (rest_is_noise(measurement_.own_excess(), lasting()) ||
          (!measurement_.is_steady() && rest_is_noise(measurement_.excess, total_)));
}

}  // namespace multibeam::tracks
