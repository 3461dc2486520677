#include "src/sift/kin.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/sift/likeness.h"
#include "src/statistics/gamma.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

using io::Flag;

// A Poisson tail is the other side of a gamma distribution.
bool is_too_many(double count, double expected) {
  return count > 0 &&
         -std::expm1(statistics::log_chance_of_sum(count, expected)) < tracks::chance_of_false_kin;
}

// How far a line moves when the next coarse channel folds it in. 0 if there are none.
double fold_hz(const io::InputRecord& input) {
  if (const auto& filterbank = input.filterbank) {
    return static_cast<double>(filterbank->channels_per_coarse) *
           std::abs(filterbank->channel_step_hz);
  }
  return input.info.center_frequency_hz.size() > 1 ? input.info.sample_rate_hz : 0;
}

bool is_alias_of(const Event& copy, const Event& line, double shift_hz) {
  if (line.feed != copy.feed || line.kind != copy.kind || line.start_s() >= copy.end_s() ||
      copy.start_s() >= line.end_s()) {
    return false;
  }
  tracks::Sighting moved = sighting_of(copy);
  moved.frequency_hz += shift_hz;
  return tracks::Path{sighting_of(line), 0}.miss(moved).is_within_errors();
}

// The drifts, in one unit, of the flagged lines in one block of one beam.
class Drifts {
 public:
  void add(double drift) { sorted_.insert(std::ranges::upper_bound(sorted_, drift), drift); }

  // Whether more lie within `error` of this drift than their spread from 0 to twice it would give.
  [[nodiscard]] bool crowd_at(double drift, double error) const {
    const double near = count_within(drift, error);
    const double expected = count_within(drift, std::abs(drift)) * error / std::abs(drift);
    return is_too_many(near, expected);
  }

 private:
  [[nodiscard]] double count_within(double drift, double reach) const {
    return static_cast<double>(std::ranges::lower_bound(sorted_, drift + reach) -
                               std::ranges::upper_bound(sorted_, drift - reach));
  }

  std::vector<double> sorted_;
};

bool drifts_clearly(const Event& line) {
  return is_lasting(line) && !is_doubtful(line) && line.significant() &&
         std::abs(line.drift_hz_s) > 2 * line.drift_error_hz_s;
}

}  // namespace

void flag_aliases(std::span<Lead> leads, const Feeds& feeds) {
  std::multimap<double, Event> stronger;
  for (Lead& lead : leads) {
    const double width_hz = fold_hz(feeds.input(lead.head.feed));
    if (lead.is_absorbed() || width_hz == 0 || is_echo(lead.head)) continue;
    const Event& copy = lead.head;
    const double reach_hz = farthest_sidelobe_bins * copy.bandwidth_hz + sweep_hz(copy);
    for (const double shift_hz : {-width_hz, width_hz}) {
      const double true_hz = copy.frequency_hz + shift_hz;
      if (std::any_of(stronger.lower_bound(true_hz - reach_hz),
                      stronger.upper_bound(true_hz + reach_hz),
                      [&](const auto& line) { return is_alias_of(copy, line.second, shift_hz); })) {
        lead.row.flags.insert(Flag::alias);
      }
    }
    for (const Event& line : lead.path ? lead.lasting : lead.scans) {
      stronger.emplace(line.frequency_hz, line);
    }
  }
}

// Bursts crowd into one moment, far apart in frequency, and none stands out among them.
void flag_broadband(std::span<Lead> leads, const Feeds& feeds) {
  constexpr double least_spread = 0.125;  // of the band of one spectrum
  std::map<std::uint32_t, std::vector<Lead*>> bursts;
  for (Lead& lead : leads) {
    if (!lead.is_absorbed() && is_spike(lead.head)) bursts[lead.head.feed].push_back(&lead);
  }
  const auto time_of = [](const Lead* lead) { return lead->head.time_s; };
  for (auto& [feed, all] : bursts) {
    std::ranges::stable_sort(all, {}, time_of);
    const double rate = static_cast<double>(all.size()) / io::time_span_s(feeds.input(feed).info);
    for (Lead* lead : all) {
      const Event& own = lead->head;
      const double spread_hz =
          least_spread * own.bandwidth_hz * static_cast<double>(lead->row.fft_length);
      // The moment may lie in a longer spectrum of another burst.
      const double reach_s = std::max<double>(own.duration_s, 1);
      const auto count = std::count_if(
          std::ranges::lower_bound(all, own.time_s - reach_s, {}, time_of),
          std::ranges::upper_bound(all, own.time_s + reach_s, {}, time_of), [&](const Lead* other) {
            const Event& burst = other->head;
            return burst.start_s() < own.end_s() && own.start_s() < burst.end_s() &&
                   std::abs(burst.frequency_hz - own.frequency_hz) > spread_hz &&
                   tracks::most_fading * burst.excess > own.excess;
          });
      if (count > 1 && is_too_many(static_cast<double>(count), 2 * reach_s * rate)) {
        lead->row.flags.insert(Flag::broadband);
      }
    }
  }
}

void flag_families(std::span<Lead> leads) {
  struct Block {
    Drifts alike;         // the lines of one transmitter, or of one local oscillator
    Drifts proportional;  // harmonics, and Doppler shifts
  };
  std::map<std::pair<std::uint32_t, double>, Block> blocks;
  const auto block_of = [&](const Event& line) -> Block& {
    return blocks[{line.feed, std::round(line.time_s)}];
  };
  for (const Lead& lead : leads) {
    const io::Flags flags = lead.row.flags;
    const bool from_the_ground = flags.contains(Flag::off_source) ||
                                 flags.contains(Flag::multibeam) || flags.contains(Flag::masked);
    if (lead.is_absorbed() || !from_the_ground) continue;
    for (const Event& line : lead.lasting) {
      if (!drifts_clearly(line) || !(line.frequency_hz > 0)) continue;
      block_of(line).alike.add(line.drift_hz_s);
      block_of(line).proportional.add(line.drift_hz_s / line.frequency_hz);
    }
  }
  for (Lead& lead : leads) {
    const Event& line = lead.head;
    if (!lead.row.flags.empty() || !drifts_clearly(line) || !(line.frequency_hz > 0)) continue;
    const Block& block = block_of(line);
    if (block.alike.crowd_at(line.drift_hz_s, line.drift_error_hz_s) ||
        block.proportional.crowd_at(line.drift_hz_s / line.frequency_hz,
                                    line.drift_error_hz_s / line.frequency_hz)) {
      lead.row.flags.insert(Flag::family);
    }
  }
}

}  // namespace multibeam::sift
