#include "src/tracks/sameness.h"

#include <algorithm>
#include <utility>

#include "src/tracks/leakage.h"

namespace multibeam::tracks {
namespace {

// Whether the signal of `other`, where it lies, would give a good part of the row.
bool accounts_for(Trace other, const Trace& row) {
  const std::optional<Contact> contact = contact_of(other, row);
  if (!contact || contact->nearest_bins > main_lobe_bins ||
      row.is_periodic() != other.is_periodic() ||
      (row.is_periodic() && !periods_agree(row, other))) {
    return false;
  }
  Trace measurement = row;
  measurement.steadiness = row.is_lasting() ? 1 : NAN;
  other.removed &= row.is_lasting();  // it may not have been taken out of the row's data
  Leaks leaks{measurement};
  leaks.add(other);
  return leaks.lasting() > least_share * row.excess;
}

// Wander counts only as far as both show it, or a straight tone would fit any line that it passes.
// Nor does a filterbank's line count as wider than the other could swing.
std::optional<double> gate(Trace row, Trace other) {
  const double wander_hz = std::min(row.stray_hz, other.stray_hz);
  const auto widest_hz = static_cast<float>(swing_bins * std::min(row.bin_hz, other.bin_hz));
  for (Trace* each : {&row, &other}) {
    if (each->keeps_skirts) each->bin_hz = std::min(each->bin_hz, widest_hz);
  }
  const Miss miss = Path{row.sighting(wander_hz), 0}.miss(other.sighting(wander_hz));
  return miss.is_within_errors() ? std::optional{miss.chi_square} : std::nullopt;
}

double swing_hz(const Trace& row) {
  return row.is_carrier() ? swing_bins * row.bin_hz + 2 * row.stray_hz : 0;
}

}  // namespace

// A fold finds a train at its period, or at a small multiple or fraction of it. A triplet is any
// three of its pulses that are evenly spaced.
bool periods_agree(const Trace& a, const Trace& b) {
  const auto& [fast, slow] =
      std::minmax(a, b, [](const Trace& x, const Trace& y) { return x.period_s < y.period_s; });
  const auto error_s = [](const Trace& row) {
    return 2 * row.period_s / (row.duration_s * row.bin_hz);
  };
  const bool any_multiple =
      slow.extent() == io::Extent::moments && fast.extent() == io::Extent::sum;
  return std::ranges::any_of(std::array{1, 2}, [&](int parts) {
    const double multiple = std::round(parts * slow.period_s / fast.period_s);
    return (any_multiple || multiple <= highest_harmonic) &&
           std::abs(parts * slow.period_s - multiple * fast.period_s) <=
               std::min(parts * error_s(slow) + multiple * error_s(fast),
                        vaguest_period_share * fast.period_s);
  });
}

bool coincides(const Trace& row, const Trace& other) {
  // Two tones on one track are one, however unequal.
  const bool are_tones = row.is_lasting() && other.is_lasting() && contact_of(row, other);
  // A line is found as another tangent each time. Bright ones are too few to meet by chance.
  const bool is_bright = are_tones && row.excess > leftover_excess;
  return (are_tones && gate(row, other)) || accounts_for(other, row) ||
         (is_bright && stays_at(row, other) && stays_at(other, row));
}

bool coincides(const io::Detection& row, const io::Detection& other, double sample_rate_hz) {
  Trace known = trace_of(other, sample_rate_hz);
  known.removed = known.is_carrier();  // its copies are gone
  return coincides(trace_of(row, sample_rate_hz), known);
}

std::optional<double> follows(const Trace& row, const Trace& other) {
  Trace moved = other;
  moved.time_s = row.time_s;
  moved.frequency_hz = row.frequency_hz;
  moved.drift_hz_s = row.drift_hz_s;
  // A tone may fade in the next block, but over a gap a fleeting track meets others by chance.
  const auto is_fleeting = [](const Trace& each) {
    return each.is_carrier() && !each.is_lasting();
  };
  if ((is_fleeting(row) || is_fleeting(other)) &&
      std::abs(other.time_s - row.time_s) >
          row.duration_s / 2 + other.duration_s / 2 + longest_pause_s) {
    return {};
  }
  const bool are_tones = row.is_lasting() && other.is_lasting();
  const std::optional<double> miss = gate(row, other);
  return miss && (are_tones || accounts_for(moved, row)) ? miss : std::nullopt;
}

Corridor corridor_ahead(const Trace& row, double beyond_s) {
  const Sighting sighting = row.sighting(row.stray_hz);
  Corridor corridor = corridor_of(row, beyond_s);
  corridor.half_width_hz = gate_errors * sighting.frequency_error_hz;
  corridor.widening_hz_s = gate_errors * sighting.drift_error_hz_s;
  return corridor;
}

bool are_alike_in_width(const Trace& row, const Trace& other) {
  const auto [narrower_hz, wider_hz] = std::minmax(row.bin_hz, other.bin_hz);
  return !(row.keeps_skirts || other.keeps_skirts) || wider_hz <= swing_bins * narrower_hz;
}

bool may_be_stationary(const Trace& row) {
  return !row.is_carrier() || row.sweep_hz() <= 4 * swing_hz(row);
}

bool stays_at(const Trace& row, const Trace& other) {
  if (!other.is_significant() || !may_be_stationary(other) ||
      (row.is_lasting() && !may_be_stationary(row)))
    return false;
  Trace held = other;
  held.time_s = row.time_s;
  held.drift_hz_s = row.drift_hz_s;
  held.stray_hz = static_cast<float>(std::max(swing_hz(row), swing_hz(other)) / 2 +
                                     (row.is_lasting() ? 0 : row.sweep_hz() / 2));
  Trace own = row;
  own.excess *= row.bin_hz / (row.bin_hz + 2 * std::exchange(own.stray_hz, 0));
  // A line that swings can give a steady track, but not one that is far fainter than it.
  const bool is_outshone = row.is_steady() && row.stray_hz == 0 &&
                           other.excess > most_fading * row.excess &&
                           row.sweep_hz() > swing_hz(other) / 2;
  return !is_outshone && accounts_for(held, own);
}

Corridor corridor_in_place(const Trace& row, double beyond_s) {
  Corridor corridor = corridor_of(row, beyond_s);
  corridor.drift_hz_s = 0;
  corridor.half_width_hz += (swing_bins * row.bin_hz + row.sweep_hz()) / 2;
  return corridor;
}

bool bends_into(const Trace& row, const Trace& other) {
  const double seam_s = std::clamp(other.time_s, row.start_s(), row.end_s());
  return row.kind == other.kind && other.is_significant() &&
         std::abs(other.time_s - seam_s) <= other.duration_s + row.duration_s &&
         std::abs(row.frequency_at(seam_s) - other.frequency_at(seam_s)) <=
             swing_bins * std::min(row.bin_hz, other.bin_hz) + row.stray_hz + other.stray_hz;
}

Corridor corridor_of_bends(const Trace& row) {
  Corridor corridor = corridor_of(row, 2 * row.duration_s);
  corridor.half_width_hz += swing_bins * row.bin_hz + row.sweep_hz();
  return corridor;
}

bool has_moved_on(const Trace& row, const Trace& other, double finest_bin_hz) {
  return row.is_lasting() && other.is_lasting() &&
         std::abs(other.frequency_hz - row.frequency_hz) >
             std::max(swing_bins * finest_bin_hz + 2 * row.stray_hz, gate_errors * row.bin_hz);
}

}  // namespace multibeam::tracks
