#include "src/bench/recovery_trials.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "kernels/noise.h"

namespace multibeam::bench {
namespace {

constexpr double used_share_of_band = 0.8;  // a receiver's filter falls away at the edges
constexpr double most_added_noise = 0.01;   // the tones' power, over the noise in the band
constexpr std::size_t most_tones_in_a_round = 100;
constexpr double most_error_bins = 4;

class Dice {
 public:
  explicit Dice(std::uint64_t seed) : seed_{seed} {}
  double share() { return kernels::random_share(seed_, position_++); }

  // Not std::shuffle, whose order differs between libraries.
  template <class Item>
  void shuffle(std::vector<Item>& items) {
    for (std::size_t rest = items.size(); rest > 1; --rest) {
      std::swap(items[rest - 1], items[static_cast<std::size_t>(share() * rest)]);
    }
  }

 private:
  std::uint64_t seed_;
  std::uint64_t position_ = 0;
};

// Each tone takes one of the round's evenly spaced places, in the part of the band that its whole
// track can stay within.
void place_tones(Round& round, const io::RecordingInfo& info, double duration_s, Dice& dice) {
  const double band_hz = info.sample_rate_hz / (info.real_valued ? 2 : 1);
  const double middle_hz =
      info.segments.front().frequency_offset_hz + (info.real_valued ? band_hz / 2 : 0);
  for (std::size_t place = 0; place < round.size(); ++place) {
    simulate::Signal& tone = round[place].tone;
    const double travel_hz = tone.drift_hz_s * duration_s;
    const double room_hz = used_share_of_band * band_hz - std::abs(travel_hz);
    const double along = (place + 0.25 + 0.5 * dice.share()) / round.size() - 0.5;
    tone.offset_hz = middle_hz + along * room_hz - travel_hz / 2;
  }
}

}  // namespace

std::vector<Round> deal_rounds(const RecoveryOptions& options, const simulate::Scene& scene,
                               double duration_s) {
  const io::RecordingInfo& info = scene.info;
  const double band_hz = info.sample_rate_hz / (info.real_valued ? 2 : 1);
  const double fastest_hz_s = used_share_of_band * band_hz / 2 / duration_s;
  Dice dice{options.seed};
  Round trials;
  std::size_t cell = 0;
  for (const double drift_hz_s : options.drifts_hz_s) {
    if (drift_hz_s > fastest_hz_s) {
      throw io::InputError{fmt::format(
          "at {:g} Hz/s a tone crosses too much of the band in {:.4g} s; keep `drifts_hz_s` under "
          "{:.3g}, or shorten `duration_s`",
          drift_hz_s, duration_s, fastest_hz_s)};
    }
    for (const double cn0_hz : options.strengths_cn0_hz) {
      for (int trial = 0; trial < options.trials; ++trial) {
        // Spread a little, so that the tones do not all meet the drift grid alike.
        const double spread_hz_s = std::min(0.2, drift_hz_s / 4) * dice.share();
        const double sign = dice.share() < 0.5 ? -1 : 1;
        trials.push_back({{.drift_hz_s = sign * (drift_hz_s - spread_hz_s),
                           .cn0_hz = cn0_hz,
                           .end_s = duration_s,
                           .beams = {0}},
                          cell});
      }
      ++cell;
    }
  }
  dice.shuffle(trials);

  // A filterbank's noise is smoother than one spectrum's, by the root of the spectra in a pixel.
  const double depth =
      scene.power ? std::sqrt(std::abs(scene.power->info.channel_step_hz) * scene.power->info.row_s)
                  : 1;
  std::vector<Round> rounds;
  double added_hz = 0;
  for (Trial& trial : trials) {
    added_hz += trial.tone.cn0_hz;
    if (rounds.empty() || rounds.back().size() == most_tones_in_a_round ||
        added_hz > most_added_noise * band_hz / depth) {
      rounds.emplace_back();
      added_hz = trial.tone.cn0_hz;
    }
    rounds.back().push_back(std::move(trial));
  }
  for (Round& round : rounds) place_tones(round, info, duration_s, dice);
  return rounds;
}

bool is_recovery_of(const io::Candidate& candidate, const simulate::Signal& tone,
                    double center_hz) {
  const bool is_carrier = candidate.kind == io::Kind::carrier;
  if (!is_carrier && candidate.kind != io::Kind::spike) return false;
  // A brief, wide spike of noise would lie on some tone's track by chance.
  if (candidate.bandwidth_hz * tone.end_s > 1024 && !is_carrier) return false;
  const double true_hz = center_hz + tone.offset_hz + tone.drift_hz_s * candidate.time_s;
  const double watched_s = is_carrier ? candidate.duration_s : 1 / candidate.bandwidth_hz;
  const double farthest_hz = std::abs(candidate.frequency_hz - true_hz) +
                             std::abs(candidate.drift_hz_s - tone.drift_hz_s) * watched_s / 2;
  return farthest_hz <= most_error_bins * candidate.bandwidth_hz;
}

}  // namespace multibeam::bench
