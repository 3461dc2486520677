#include "src/tracks/trace.h"

#include <algorithm>

namespace multibeam::tracks {

Sighting Trace::sighting(double wander_hz) const {
  const double width_hz = bin_hz + 2 * wander_hz;
  return {time_s, frequency_hz, drift_hz_s, width_hz / 2,
          std::min(width_hz / duration_s, vaguest_drift_hz_s)};
}

Trace trace_of(const io::Detection& row, double sample_rate_hz) {
  const auto length = static_cast<double>(row.fft_length);
  const double searched_bin_hz = sample_rate_hz / length;
  const bool wanders = searched_bin_hz > 0 && row.bandwidth_hz > 2 * searched_bin_hz;
  double bin_hz = wanders ? searched_bin_hz : row.bandwidth_hz;
  double adds = std::max(row.duration_s * bin_hz, 1.0);
  if (row.polarization == io::summed_polarizations) adds *= 2;
  if (io::traits_of(row.kind).is_periodic) adds = io::pulses_in(row);
  const bool is_echo = !io::traits_of(row.kind).has_frequency;
  if (is_echo) bin_hz = main_lobe_bins / (bin_hz * length);
  Trace trace{.time_s = row.time_s,
              .frequency_hz = is_echo ? row.delay_s : row.frequency_hz,
              .drift_hz_s = static_cast<float>(is_echo ? 0 : row.drift_hz_s),
              .duration_s = static_cast<float>(row.duration_s),
              .bin_hz = static_cast<float>(bin_hz),
              .stray_hz = static_cast<float>(wanders ? row.bandwidth_hz / 2 : 0),
              .excess = static_cast<float>(std::clamp(io::excess_of(row), 0.0, 1e30)),
              .adds = static_cast<float>(adds),
              .period_s = static_cast<float>(row.period_s),
              .steadiness = static_cast<float>(row.steadiness),
              .kind = row.kind,
              .counts_other_scans = row.origin == io::Origin::cadence};
  if (row.origin == io::Origin::follow_up) {
    trace.coherent_gain = static_cast<float>(row.duration_s * bin_hz);
    trace.adds /= trace.coherent_gain;
    trace.excess = static_cast<float>(row.coherent_power - 1) / trace.coherent_gain;
  }
  return trace;
}

}  // namespace multibeam::tracks
