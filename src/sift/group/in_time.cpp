#include <algorithm>
#include <map>

#include "src/sift/group/steps.h"
#include "src/tracks/leakage.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using NextDetections = std::array<std::uint32_t, 2>;  // before and after
constexpr NextDetections no_next{none, none};

double pause_s(double duration_s) {
  return std::max(tracks::longest_gap_durations * duration_s, tracks::longest_pause_s);
}

// A modulated line leaves dozens of faint ones that all drift as it does.
void join_sidebands(Signals& signals, std::uint32_t root) {
  const Trace& line = signals[root];
  if (!line.removed || line.excess * tracks::strongest_sideband < 1) return;
  std::vector<std::uint32_t> teeth;
  tracks::Corridor band = corridor_of(line);
  band.half_width_hz = tracks::farthest_sideband_bins * line.bin_hz;
  signals.search(root, band, [&](std::uint32_t other) {
    const Trace& tooth = signals[other];
    const auto contact = tracks::contact_of(line, tooth);
    if (tooth.pointing == line.pointing && signals.is_root(other) &&
        !signals[signals.head(other)].removed && tooth.is_carrier() && contact &&
        contact->crossed_bins <= 2 * tracks::main_lobe_bins &&
        tooth.excess < std::min<double>(line.excess * tracks::strongest_sideband,
                                        tracks::brightest_sideband)) {
      teeth.push_back(other);
    }
  });
  if (std::ssize(teeth) < tracks::fewest_in_a_crowd) return;
  for (const std::uint32_t tooth : teeth) signals.join(root, tooth);
}

// Lines that the search left in correlate at dozens of delays. An echo has one.
void join_echoes(Signals& signals, std::span<const std::uint32_t> echoes) {
  if (std::ssize(echoes) < tracks::fewest_in_a_crowd) return;
  const std::uint32_t usual = echoes[tracks::fewest_in_a_crowd - 1];
  for (const std::uint32_t echo : echoes) {
    if (signals[echo].excess <= tracks::most_fading * signals[usual].excess)
      signals.join(echo, usual);
  }
}

void join_crowds(Signals& signals) {
  std::map<std::pair<std::uint32_t, double>, std::vector<std::uint32_t>> echoes;
  for (const std::uint32_t root : signals.by_rank()) {
    const Trace& row = signals[root];
    if (!row.is_significant() || signals.is_in_depths(root)) break;
    if (!signals.is_root(root)) continue;
    const double stretch_s = 2 * tracks::longest_gap_durations * row.duration_s;
    if (row.is_echo()) echoes[{row.pointing, std::floor(row.time_s / stretch_s)}].push_back(root);
    join_sidebands(signals, root);
  }
  for (const auto& [stretch, rows] : echoes) join_echoes(signals, rows);
}

// A line that wanders and is too faint for spikes shows as a tangle of straight tracks.
void join_tangles(Signals& signals, std::span<const NextDetections> straight) {
  const auto may_be_tangent = [&](std::uint32_t root) {
    const Trace& row = signals[root];
    return signals.is_root(root) && row.is_carrier() && !row.removed && row.is_significant() &&
           straight[root] == no_next && tracks::may_be_stationary(row);
  };
  for (std::uint32_t root = 0; root < signals.size(); ++root) {
    if (!may_be_tangent(root)) continue;
    const Trace& row = signals[root];
    std::vector<std::uint32_t> crossed;
    signals.search(root, corridor_of(row), [&](std::uint32_t other) {
      const auto contact = tracks::contact_of(row, signals[other]);
      if (other != root && signals[other].pointing == row.pointing && may_be_tangent(other) &&
          contact && contact->nearest_bins <= tracks::main_lobe_bins) {
        crossed.push_back(other);
      }
    });
    if (std::ssize(crossed) < tracks::fewest_in_a_tangle) continue;
    for (const std::uint32_t other : crossed) signals.join(root, other);
  }
}

// Each side with no next detection yet takes the best, so that neighbouring tones stay apart.
template <class Mismatch>
void seek_next(const Signals& signals, std::uint32_t root, const tracks::Corridor& corridor,
               const Mismatch& mismatch, NextDetections& next) {
  const Trace& row = signals[root];
  std::array least{next[0] == none ? HUGE_VAL : -1, next[1] == none ? HUGE_VAL : -1};
  signals.search(root, corridor, [&](std::uint32_t position) {
    const Trace& other = signals[position];
    const double apart_s = std::abs(other.time_s - row.time_s);
    const auto [shorter_s, longer_s] = std::minmax(row.duration_s, other.duration_s);
    // What lies within the other's time has been judged already.
    if (apart_s <= (longer_s - shorter_s) / 2 + shorter_s / tracks::steadiness_parts) return;
    if (!signals.pointings().continues(row.pointing, other.pointing)) return;
    // A tone that claimed a far brighter row was only passing.
    const tracks::Cause& cause = signals.cause(position);
    if (!signals.is_root(position) && signals[cause.signal].is_steady() &&
        2 * cause.residual > other.excess) {
      return;
    }
    const double gap_s = std::max(apart_s - (shorter_s + longer_s) / 2, 0.0);
    const std::optional<double> miss = mismatch(position, gap_s, shorter_s);
    const std::size_t side = other.time_s > row.time_s ? 1 : 0;
    if (miss && *miss + gap_s / shorter_s < least[side]) {
      least[side] = *miss + gap_s / shorter_s;
      next[side] = position;
    }
  });
}

std::vector<NextDetections> next_on_track(const Signals& signals) {
  std::vector<NextDetections> next(signals.size(), no_next);
  signals.for_each_row([&](std::uint32_t root) {
    if (!signals.is_root(root)) return;
    const Trace& row = signals[root];
    const auto mismatch = [&](std::uint32_t other, double gap_s, double shorter_s) {
      return gap_s <= tracks::longest_gap_durations * shorter_s
                 ? tracks::follows(row, signals[other])
                 : std::nullopt;
    };
    seek_next(signals, root,
              tracks::corridor_ahead(row, tracks::longest_gap_durations * row.duration_s), mismatch,
              next[root]);
  });
  return next;
}

// Where neither goes straight on at the side that faces the other.
std::vector<NextDetections> next_nearby(const Signals& signals,
                                        const std::vector<NextDetections>& straight) {
  std::vector<NextDetections> next = straight;
  signals.for_each_row([&](std::uint32_t root) {
    const Trace& row = signals[root];
    if (!signals.is_root(root) || !row.is_significant() || signals.is_in_depths(root)) return;
    const auto seek = [&](const tracks::Corridor& corridor, const auto& is_same) {
      const auto mismatch = [&](std::uint32_t position, double gap_s, double shorter_s) {
        const Trace& other = signals[position];
        const bool may_be = gap_s <= pause_s(shorter_s) &&
                            straight[position][other.time_s > row.time_s ? 0 : 1] == none &&
                            is_same(row, other);
        return may_be ? std::optional{std::abs(other.frequency_hz - row.frequency_hz) /
                                      (row.half_width_hz() + row.sweep_hz())}
                      : std::nullopt;
      };
      seek_next(signals, root, corridor, mismatch, next[root]);
    };
    if (row.is_carrier() || row.is_spike())
      seek(tracks::corridor_of_bends(row), tracks::bends_into);
    if (tracks::may_be_stationary(row))
      seek(tracks::corridor_in_place(row, pause_s(row.duration_s)), tracks::stays_at);
  });
  return next;
}

void join_next(Signals& signals, std::span<const NextDetections> next,
               void (Signals::*join)(std::uint32_t, std::uint32_t)) {
  for (const std::uint32_t root : signals.by_rank()) {
    for (const std::uint32_t other : next[root]) {
      if (other != none) (signals.*join)(root, other);
    }
  }
}

}  // namespace

void join_in_time(Signals& signals) {
  const std::vector<NextDetections> straight = next_on_track(signals);
  join_next(signals, straight, &Signals::join_on_track);
  join_crowds(signals);
  join_tangles(signals, straight);
  join_next(signals, next_nearby(signals, straight), &Signals::join);
}

}  // namespace multibeam::sift
