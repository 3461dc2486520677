#include "src/sift/related_lines.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "src/statistics/gamma.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using io::Flag;

// A Poisson tail is the other side of a gamma distribution.
bool is_too_many(double count, double expected) {
  return count > 0 && -std::expm1(statistics::log_chance_of_sum(count, expected)) <
                          tracks::chance_of_false_relation;
}

// How far a line moves when the next coarse channel folds it in. 0 if there are none.
double fold_hz(const io::InputRecord& input) {
  if (const auto& filterbank = input.filterbank) {
    return static_cast<double>(filterbank->channels_per_coarse) *
           std::abs(filterbank->channel_step_hz);
  }
  return input.info.center_frequency_hz.size() > 1 ? input.info.sample_rate_hz : 0;
}

bool is_alias_of(Trace copy, const Trace& line, double shift_hz) {
  if (line.pointing != copy.pointing || line.kind != copy.kind || line.start_s() >= copy.end_s() ||
      copy.start_s() >= line.end_s()) {
    return false;
  }
  copy.frequency_hz += shift_hz;
  return tracks::follows(copy, line).has_value();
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

double drift_error_hz_s(const Trace& line) {
  return 2 * line.sighting(line.stray_hz).drift_error_hz_s;
}

bool drifts_clearly(const Trace& line) {
  return line.is_steady() && line.is_significant() &&
         std::abs(line.drift_hz_s) > 2 * drift_error_hz_s(line);
}

}  // namespace

void flag_aliases(std::span<Lead> leads, const Pointings& pointings) {
  std::multimap<double, Trace> stronger;
  for (Lead& lead : leads) {
    const double width_hz = fold_hz(pointings.input(lead.head.pointing));
    if (lead.is_absorbed() || width_hz == 0 || lead.head.is_echo()) continue;
    const Trace& copy = lead.head;
    const double reach_hz = 2 * copy.half_width_hz() + copy.sweep_hz();
    for (const double shift_hz : {-width_hz, width_hz}) {
      const double true_hz = copy.frequency_hz + shift_hz;
      if (std::any_of(stronger.lower_bound(true_hz - reach_hz),
                      stronger.upper_bound(true_hz + reach_hz),
                      [&](const auto& line) { return is_alias_of(copy, line.second, shift_hz); })) {
        lead.row.flags.insert(Flag::alias);
      }
    }
    for (const Trace& line : lead.path ? lead.lasting : lead.scans) {
      stronger.emplace(line.frequency_hz, line);
    }
  }
}

// Bursts crowd into one moment, far apart in one spectrum's band, and none stands out among them.
void flag_broadband(std::span<Lead> leads) {
  std::multimap<std::pair<std::uint32_t, double>, Lead*> bursts;
  for (Lead& lead : leads) {
    const Trace& head = lead.head;
    if (lead.is_absorbed() || !head.is_spike()) continue;
    bursts.insert({{head.pointing, head.frequency_hz}, &lead});
  }
  for (const auto& [place, lead] : bursts) {
    const Trace& own = lead->head;
    const double band_hz = own.bin_hz * static_cast<double>(lead->row.fft_length);
    const auto count = std::count_if(
        bursts.lower_bound({own.pointing, own.frequency_hz - band_hz}),
        bursts.upper_bound({own.pointing, own.frequency_hz + band_hz}), [&](const auto& other) {
          const Trace& burst = other.second->head;
          return burst.is_significant() && burst.start_s() < own.end_s() &&
                 own.start_s() < burst.end_s() &&
                 std::abs(burst.frequency_hz - own.frequency_hz) >
                     tracks::broadband_share * band_hz &&
                 tracks::most_fading * burst.excess > own.excess;
        });
    if (count > 1) lead->row.flags.insert(Flag::broadband);
  }
}

void flag_families(std::span<Lead> leads) {
  struct Block {
    Drifts alike;         // the lines of one transmitter, or of one local oscillator
    Drifts proportional;  // harmonics, and Doppler shifts
  };
  std::map<std::pair<std::uint32_t, double>, Block> blocks;
  const auto block_of = [&](const Trace& line) -> Block& {
    return blocks[{line.pointing, std::round(line.time_s)}];
  };
  for (const Lead& lead : leads) {
    const io::Flags flags = lead.row.flags;
    const bool from_the_ground = flags.contains(Flag::off_source) ||
                                 flags.contains(Flag::multibeam) || flags.contains(Flag::masked);
    if (lead.is_absorbed() || !from_the_ground) continue;
    for (const Trace& line : lead.lasting) {
      if (!drifts_clearly(line) || !(line.frequency_hz > 0)) continue;
      block_of(line).alike.add(line.drift_hz_s);
      block_of(line).proportional.add(line.drift_hz_s / line.frequency_hz);
    }
  }
  for (Lead& lead : leads) {
    const Trace& line = lead.head;
    if (!lead.row.flags.empty() || !drifts_clearly(line) || !(line.frequency_hz > 0)) continue;
    const Block& block = block_of(line);
    if (block.alike.crowd_at(line.drift_hz_s, drift_error_hz_s(line)) ||
        block.proportional.crowd_at(line.drift_hz_s / line.frequency_hz,
                                    drift_error_hz_s(line) / line.frequency_hz)) {
      lead.row.flags.insert(Flag::family);
    }
  }
}

}  // namespace multibeam::sift
