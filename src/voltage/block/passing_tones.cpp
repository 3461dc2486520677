#include "src/voltage/block/passing_tones.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "io/kind_table.h"
#include "kernels/filter_bank.h"

namespace multibeam::voltage {
namespace {

using kernels::FilterBank;

// The track's place in the band is checked, not the detection, which has already passed a far
// stricter test.
constexpr double least_sigmas = 3.5;

// By how many standard deviations the track's power exceeds the noise's.
double excess_sigmas(const io::Detection& row, const TrackPower& power) {
  // Half the engine's length, since its track may be most of a bin off the tone.
  const std::vector<double> powers = power.along(row, row.fft_length / 2);
  if (powers.empty()) return 0;
  const auto spectra = static_cast<double>(powers.size());
  return (std::reduce(powers.begin(), powers.end()) - spectra) *
         std::sqrt(power.shape.polarizations / spectra);
}

}  // namespace

bool may_leave_subband(const Block& block, const io::Detection& row) {
  const double guard_hz =
      (FilterBank::flat_share - FilterBank::owned_share) * block.plan_inputs().shape.sample_rate_hz;
  return block.layout->subbands.cut() && io::is_summed_tone(row.kind) &&
         std::abs(row.drift_hz_s) * row.duration_s / 2 > guard_hz;
}

std::optional<io::Detection> crossing_of(const Block& block, io::Detection row,
                                         const TrackPower& power) {
  const double rate_hz = power.shape.sample_rate_hz;
  const double reach_hz = std::abs(row.drift_hz_s) * row.duration_s / 2;
  // Coherence confirms a track for as long as it does not wrap.
  const double sure_share = std::isfinite(row.coherent_power) ? 0.5 : FilterBank::flat_share;
  if (std::abs(row.frequency_hz) + reach_hz <= sure_share * rate_hz) return row;

  const Range owned_hz{block.owned_hz().low - block.center_hz(),
                       block.owned_hz().high - block.center_hz()};
  const auto laps = static_cast<int>(reach_hz / rate_hz) + 1;
  double best_sigmas = least_sigmas;
  std::optional<io::Detection> best;
  for (int lap = -laps; lap <= laps; ++lap) {
    const double middle_hz = row.frequency_hz + lap * rate_hz;
    const double at_low_s = (owned_hz.low - middle_hz) / row.drift_hz_s;
    const double at_high_s = (owned_hz.high - middle_hz) / row.drift_hz_s;
    const Range time_s{row.time_s + std::max(std::min(at_low_s, at_high_s), -row.duration_s / 2),
                       row.time_s + std::min(std::max(at_low_s, at_high_s), row.duration_s / 2)};
    if (!(time_s.low < time_s.high)) continue;
    io::Detection crossing = row;
    crossing.time_s = (time_s.low + time_s.high) / 2;
    crossing.duration_s = time_s.high - time_s.low;
    crossing.frequency_hz = middle_hz + row.drift_hz_s * (crossing.time_s - row.time_s);
    const double sigmas = excess_sigmas(crossing, power);
    if (sigmas <= best_sigmas) continue;
    best_sigmas = sigmas;
    best = std::move(crossing);
  }
  return best;
}

}  // namespace multibeam::voltage
