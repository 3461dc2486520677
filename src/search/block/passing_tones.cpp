#include "src/search/block/passing_tones.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <vector>

#include "kernels/filter_bank.h"

namespace multibeam::search {
namespace {

using kernels::FilterBank;

// The track's place in the band is checked, not the detection, which has already passed a far
// stricter test.
constexpr double least_sigmas = 3.5;

std::complex<double> turned(double turns) {
  return std::polar(1.0, -2 * std::numbers::pi * (turns - std::floor(turns)));
}

// The power on the track over that of the noise, in `length` samples from `first` on. The noise is
// taken from the samples themselves, in which a weak tone counts for nothing.
double track_power(const io::Detection& row, double rate_hz, std::int64_t first,
                   std::span<const kernels::Complex> samples) {
  const double since_s = static_cast<double>(first) / rate_hz - row.time_s;
  const double curve = row.drift_hz_s / (rate_hz * rate_hz);
  const std::complex<double> step_change = turned(curve);
  std::complex<double> step =
      turned((row.frequency_hz + row.drift_hz_s * since_s) / rate_hz + curve / 2);
  std::complex<double> phase = 1;
  std::complex<double> sum;
  double energy = 0;
  for (const std::complex<double> sample : samples) {
    sum += sample * phase;
    energy += std::norm(sample);
    phase *= step;
    step *= step_change;
  }
  return energy > 0 ? std::norm(sum) / energy : 0;
}

// By how many standard deviations the track's power in a time exceeds the noise's.
double excess_sigmas(const io::Detection& row, const engine::BlockShape& shape, Range time_s,
                     std::span<const kernels::Complex> samples) {
  const std::int64_t begin = std::llround(time_s.low * shape.sample_rate_hz);
  const std::int64_t end =
      std::min<std::int64_t>(std::llround(time_s.high * shape.sample_rate_hz), shape.samples);
  // Half the engine's length, since its track may be most of a bin off the tone.
  const std::int64_t length = std::min(row.fft_length / 2, end - begin);
  if (length < 1) return 0;
  double excess = 0;
  int spectra = 0;
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    for (std::int64_t first = begin; first + length <= end; first += length, ++spectra) {
      excess += track_power(row, shape.sample_rate_hz, first,
                            samples.subspan(polarization * shape.samples + first, length)) -
                1;
    }
  }
  return excess / std::sqrt(spectra);
}

}  // namespace

bool may_leave_subband(const Block& block, const io::Detection& row) {
  const double guard_hz =
      (FilterBank::flat_share - FilterBank::owned_share) * block.recipe().shape.sample_rate_hz;
  return block.layout->subbands.cut() && row.kind == io::Kind::carrier &&
         std::abs(row.drift_hz_s) * row.duration_s / 2 > guard_hz;
}

std::optional<io::Detection> crossing_of(const Block& block, io::Detection row,
                                         std::span<const kernels::Complex> samples) {
  const engine::BlockShape& shape = block.recipe().shape;
  const double rate_hz = shape.sample_rate_hz;
  const double reach_hz = std::abs(row.drift_hz_s) * row.duration_s / 2;
  if (std::abs(row.frequency_hz) + reach_hz <= FilterBank::flat_share * rate_hz) return row;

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
    const double sigmas = time_s.low < time_s.high ? excess_sigmas(row, shape, time_s, samples) : 0;
    if (sigmas <= best_sigmas) continue;
    best_sigmas = sigmas;
    best = row;
    best->time_s = (time_s.low + time_s.high) / 2;
    best->duration_s = time_s.high - time_s.low;
    best->frequency_hz = middle_hz + row.drift_hz_s * (best->time_s - row.time_s);
  }
  return best;
}

}  // namespace multibeam::search
