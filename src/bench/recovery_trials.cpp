#include "src/bench/recovery_trials.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numbers>

#include "io/error.h"
#include "io/text.h"
#include "kernels/noise.h"

namespace multibeam::bench {
namespace {

constexpr double used_share_of_band = 0.8;  // a receiver's filter falls away at the edges
constexpr double most_added_noise = 0.01;   // the tones' power, over the noise in the band
constexpr std::size_t most_tones_in_a_round = 100;
constexpr double most_error_bins = 4;
constexpr double least_widths_apart = 40;  // a Lorentzian has fallen to 1/6400 there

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
// track can stay within. It strays from there by as much as leaves `apart_hz` to its neighbours.
void place_tones(Round& round, const io::RecordingInfo& info, double duration_s, double apart_hz,
                 Dice& dice) {
  const double band_hz = info.sample_rate_hz / (info.real_valued ? 2 : 1);
  const double middle_hz =
      info.segments.front().frequency_offset_hz + (info.real_valued ? band_hz / 2 : 0);
  const double step_hz = used_share_of_band * band_hz / static_cast<double>(round.size());
  const double stray = std::clamp(1 - apart_hz / step_hz, 0.0, 0.5);
  for (std::size_t place = 0; place < round.size(); ++place) {
    simulate::Signal& tone = round[place].tone;
    const double travel_hz = tone.drift_hz_s * duration_s;
    const double room_hz = used_share_of_band * band_hz - std::abs(travel_hz);
    const double along = (place + (1 - stray) / 2 + stray * dice.share()) / round.size() - 0.5;
    tone.offset_hz = middle_hz + along * room_hz - travel_hz / 2;
  }
}

}  // namespace

std::vector<double> usual_strengths(const RecoveryOptions& options, const simulate::Scene& scene) {
  std::vector<double> strengths_cn0_hz{0.3, 0.5, 0.8, 1.1, 1.5, 2, 3};
  if (!scene.power || options.width_hz == 0) return strengths_cn0_hz;
  // A matched filter takes in the noise of so many widths.
  double noise_widths = std::sqrt(std::numbers::pi / (2 * std::numbers::ln2));
  if (options.profile == simulate::LineProfile::lorentzian) noise_widths = std::numbers::pi;
  if (options.profile == simulate::LineProfile::flat) noise_widths = 1;
  const double channels = options.width_hz / std::abs(scene.power->info.channel_step_hz);
  for (double& cn0_hz : strengths_cn0_hz) {
    cn0_hz *= std::sqrt(1 + noise_widths * channels);
    cn0_hz = io::parse_number(fmt::format("{:.2g}", cn0_hz));
  }
  return strengths_cn0_hz;
}

std::vector<Round> deal_rounds(const RecoveryOptions& options, const simulate::Scene& scene,
                               double duration_s, double span_s) {
  const io::RecordingInfo& info = scene.info;
  const double band_hz = info.sample_rate_hz / (info.real_valued ? 2 : 1);
  const double fastest_hz_s = used_share_of_band * band_hz / 2 / span_s;
  if (const double widest_hz = (1 - used_share_of_band) * band_hz / 2;
      options.width_hz > widest_hz) {
    throw io::InputError{fmt::format(
        "so wide a line would leave the band; keep `width_hz` under {:.3g}", widest_hz)};
  }
  Dice dice{options.seed};
  Round trials;
  std::size_t cell = 0;
  for (const double drift_hz_s : options.drifts_hz_s) {
    if (drift_hz_s > fastest_hz_s) {
      throw io::InputError{fmt::format(
          "at {:g} Hz/s a tone crosses too much of the band in {:.4g} s; keep `drifts_hz_s` under "
          "{:.3g}, or shorten `duration_s`",
          drift_hz_s, span_s, fastest_hz_s)};
    }
    for (const double cn0_hz : options.strengths_cn0_hz) {
      for (int trial = 0; trial < options.trials; ++trial) {
        // Spread a little, so that the tones do not all meet the drift grid alike.
        const double spread_hz_s = std::min(0.2, drift_hz_s / 4) * dice.share();
        const double sign = dice.share() < 0.5 ? -1 : 1;
        trials.push_back({{.drift_hz_s = sign * (drift_hz_s - spread_hz_s),
                           .cn0_hz = cn0_hz,
                           .end_s = duration_s,
                           .beams = {0},
                           .width_hz = options.width_hz,
                           .profile = options.profile.value_or(simulate::LineProfile::gaussian)},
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
  // A track strays from its place by up to its whole travel, and so may its neighbour.
  const double travel_hz = std::ranges::max(options.drifts_hz_s) * span_s;
  const double apart_hz =
      options.width_hz > 0 ? least_widths_apart * options.width_hz + 2 * travel_hz : 0;
  const auto is_full = [&](const Round& round) {
    return round.size() == most_tones_in_a_round ||
           static_cast<double>(round.size() + 1) * apart_hz > used_share_of_band * band_hz;
  };
  std::vector<Round> rounds;
  double added_hz = 0;
  for (Trial& trial : trials) {
    added_hz += trial.tone.cn0_hz;
    if (rounds.empty() || is_full(rounds.back()) || added_hz > most_added_noise * band_hz / depth) {
      rounds.emplace_back();
      added_hz = trial.tone.cn0_hz;
    }
    rounds.back().push_back(std::move(trial));
  }
  for (Round& round : rounds) place_tones(round, info, span_s, apart_hz, dice);
  return rounds;
}

bool is_recovery_of(const io::Candidate& candidate, const simulate::Signal& tone,
                    double center_hz) {
  const bool is_carrier = candidate.kind == io::Kind::carrier;
  if (!is_carrier && candidate.kind != io::Kind::spike) return false;
  // A brief, wide spike of noise would lie on some tone's track by chance.
  if (candidate.bandwidth_hz * tone.end_s > 1024 && !is_carrier) return false;
  const double true_hz = center_hz + tone.offset_hz + tone.drift_hz_s * candidate.time_s;
  const double watched_s =
      is_carrier ? std::min(candidate.duration_s, tone.end_s) : 1 / candidate.bandwidth_hz;
  const double farthest_hz = std::abs(candidate.frequency_hz - true_hz) +
                             std::abs(candidate.drift_hz_s - tone.drift_hz_s) * watched_s / 2;
  // Only a wide row may lie a whole width off: a narrow one of noise would lie there by chance.
  const double seen_hz = std::fmax(candidate.width_hz, candidate.bandwidth_hz);
  return farthest_hz <= most_error_bins * candidate.bandwidth_hz +
                            std::min(tone.width_hz, most_error_bins * seen_hz);
}

}  // namespace multibeam::bench
