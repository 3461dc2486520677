#include "src/sift/groups.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <map>
#include <tuple>

#include "src/tracks/leakage.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using tracks::Cause;
using tracks::none;

// With ties broken by content, so that the order of reading does not matter.
template <class Merit>
auto by_falling(Merit merit) {
  return [merit](const Trace& a, const Trace& b) {
    if (const auto first = merit(a), second = merit(b); first != second) return first > second;
    return std::tie(b.excess, a.time_s, a.frequency_hz, a.pointing, a.drift_hz_s, a.kind, a.row) <
           std::tie(a.excess, b.time_s, b.frequency_hz, b.pointing, b.drift_hz_s, b.kind, b.row);
  };
}

// By Trace::row. Each stretch of one pointing's rows that overlap in time is cleaned alone.
std::vector<Cause> causes_of(std::span<Trace> rows, const Poll& poll) {
  const auto place = [](const Trace& row) { return std::pair{row.pointing, row.is_echo()}; };
  tbb::parallel_sort(rows, [&](const Trace& a, const Trace& b) {
    return std::pair{place(a), a.start_s()} < std::pair{place(b), b.start_s()};
  });
  std::vector<std::span<Trace>> stretches;
  for (auto first = rows.begin(), end = first; first != rows.end(); first = end) {
    constexpr double rounding = 1e-5;
    for (double end_s = first->end_s();
         end != rows.end() && place(*end) == place(*first) && end->start_s() <= end_s; ++end) {
      end_s =
          std::max(end == first ? first->time_s : end_s, end->end_s() - rounding * end->duration_s);
    }
    stretches.emplace_back(first, end);
  }
  std::vector<Cause> causes(rows.size());
  tracks::for_each(stretches.size(), 1, poll, [&](std::size_t index) {
    const std::span<Trace> stretch = stretches[index];
    std::ranges::sort(stretch,
                      by_falling([](const Trace& row) { return row.sigmas_of(row.own_excess()); }));
    auto row = stretch.begin();
    for (const Cause& each : tracks::clean({stretch.begin(), stretch.end()}, rows.size())) {
      causes[row++->row] = {stretch[each.signal].row, each.residual};
    }
  });
  return causes;
}

double pause_s(double duration_s) {
  return std::max(tracks::longest_gap_durations * duration_s, tracks::longest_pause_s);
}

Index by_significance(std::vector<Trace> rows, const Poll& poll) {
  tbb::parallel_sort(rows, by_falling([](const Trace& row) { return row.significance; }));
  return Index{std::move(rows), poll};
}

}  // namespace

Groups::Groups(std::vector<Trace> rows, const Pointings& pointings, const Poll& poll)
    : causes_{causes_of(rows, poll)},
      rows_{by_significance(std::move(rows), poll)},
      head_(rows_.size()),
      moves_on_(rows_.size()) {
  std::vector<std::uint32_t> position_of(rows_.size());
  tracks::for_each(rows_.size(), 1024, poll,
                   [&](std::uint32_t row) { position_of[rows_[row].row] = row; });
  const std::vector<Cause> as_read = causes_;
  tracks::for_each(rows_.size(), 1024, poll, [&](std::uint32_t row) {
    const Cause& cause = as_read[rows_[row].row];
    head_[row] = position_of[cause.signal];
    causes_[row] = {head_[row], cause.residual};
  });
  for (std::uint32_t row = 0; row < rows_.size(); ++row) {
    if (is_root(row)) ++roots_;
    if (causes_[row].residual > 0) rows_.show(row);
  }
  join_combs();
  link(pointings, poll);
  for (std::uint32_t row = 0; row < rows_.size(); ++row) head_[row] = find(row);
}

// A modulated line leaves dozens of faint ones that all drift as it does, and lines that the search
// left in correlate at dozens of delays. An echo has one.
void Groups::join_combs() {
  std::map<std::pair<std::uint32_t, double>, std::vector<std::uint32_t>> echoes;
  for (const std::uint32_t root : rows_.by_rank()) {
    const Trace& line = rows_[root];
    if (!line.is_significant() || is_in_depths(line)) break;
    if (!is_root(root)) continue;
    const double stretch_s = 2 * tracks::longest_gap_durations * line.duration_s;
    if (line.is_echo())
      echoes[{line.pointing, std::floor(line.time_s / stretch_s)}].push_back(root);
    if (!line.removed || line.excess * tracks::strongest_sideband < 1) continue;
    std::vector<std::uint32_t> teeth;
    tracks::Corridor band = corridor_of(line);
    band.half_width_hz = tracks::farthest_sideband_bins * line.bin_hz;
    rows_.search(band, effort(line), [&](std::uint32_t other) {
      const Trace& tooth = rows_[other];
      const auto contact = tracks::contact_of(line, tooth);
      if (tooth.pointing == line.pointing && head_[other] == other && tooth.is_carrier() &&
          contact && contact->crossed_bins <= 2 * tracks::main_lobe_bins &&
          tooth.excess < std::min<double>(line.excess * tracks::strongest_sideband,
                                          tracks::brightest_sideband)) {
        teeth.push_back(other);
      }
    });
    if (std::ssize(teeth) < tracks::fewest_in_a_comb) continue;
    for (const std::uint32_t tooth : teeth) unite(root, tooth);
  }
  for (const auto& [stretch, comb] : echoes) {
    if (std::ssize(comb) < tracks::fewest_in_a_comb) continue;
    const std::uint32_t usual = comb[tracks::fewest_in_a_comb - 1];
    for (const std::uint32_t echo : comb) {
      if (rows_[echo].excess <= tracks::most_fading * rows_[usual].excess) unite(echo, usual);
    }
  }
}

// A line that wanders and is too faint for spikes shows as a tangle of straight tracks.
void Groups::join_tangles(std::span<const NextDetections> straight) {
  const auto may_be_tangent = [&](std::uint32_t root) {
    const Trace& row = rows_[root];
    return is_root(root) && row.is_carrier() && !row.removed && row.is_significant() &&
           straight[root] == NextDetections{none, none} && tracks::may_be_stationary(row);
  };
  for (std::uint32_t root = 0; root < rows_.size(); ++root) {
    if (!may_be_tangent(root)) continue;
    const Trace& row = rows_[root];
    std::vector<std::uint32_t> crossed;
    rows_.search(corridor_of(row), effort(row), [&](std::uint32_t other) {
      const auto contact = tracks::contact_of(row, rows_[other]);
      if (other != root && rows_[other].pointing == row.pointing && may_be_tangent(other) &&
          contact && contact->nearest_bins <= tracks::main_lobe_bins) {
        crossed.push_back(other);
      }
    });
    if (std::ssize(crossed) < tracks::fewest_in_a_tangle) continue;
    for (const std::uint32_t other : crossed) unite(root, other);
  }
}

// Each side with no next detection yet takes the best, so that neighbouring tones stay apart.
template <class Mismatch>
void Groups::seek_next(std::uint32_t root, const tracks::Corridor& corridor,
                       const Mismatch& mismatch, NextDetections& next) const {
  const Trace& row = rows_[root];
  std::array least{next[0] == none ? HUGE_VAL : -1, next[1] == none ? HUGE_VAL : -1};
  rows_.search(corridor, effort(row), [&](std::uint32_t position) {
    const Trace& other = rows_[position];
    const double apart_s = std::abs(other.time_s - row.time_s);
    const auto [shorter_s, longer_s] = std::minmax(row.duration_s, other.duration_s);
    // What lies within the other's time has been judged already.
    if (apart_s <= (longer_s - shorter_s) / 2 + shorter_s / tracks::steadiness_parts) return;
    // A tone that claimed a far brighter row was only passing.
    const Cause& cause = causes_[position];
    if (!is_root(position) && rows_[cause.signal].is_steady() &&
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

void Groups::link(const Pointings& pointings, const Poll& poll) {
  using tracks::longest_gap_durations;
  std::vector<NextDetections> next(rows_.size(), {none, none});
  const auto for_roots = [&](const auto& seek) {
    tracks::for_each(rows_.size(), 1024, poll, [&](std::size_t root) {
      if (is_root(root)) seek(root, rows_[root]);
    });
    for (std::uint32_t root = 0; root < rows_.size(); ++root) {
      for (const std::uint32_t other : next[root]) {
        if (other != none) unite(root, other);
      }
    }
  };
  for_roots([&](std::uint32_t root, const Trace& row) {
    const auto mismatch = [&](std::uint32_t other, double gap_s, double shorter_s) {
      const bool may_be = gap_s <= longest_gap_durations * shorter_s &&
                          pointings.same_target(row.pointing, rows_[other].pointing);
      return may_be ? tracks::follows(row, rows_[other]) : std::nullopt;
    };
    seek_next(root, tracks::corridor_ahead(row, longest_gap_durations * row.duration_s), mismatch,
              next[root]);
  });
  for (std::uint32_t root = 0; root < rows_.size(); ++root) {
    if (is_root(root) && tracks::has_moved_on(rows_[find(root)], rows_[root]))
      moves_on_[find(root)] = true;
  }
  // Then more loosely, where neither goes straight on at the side that faces the other.
  const std::vector<NextDetections> straight = next;
  join_tangles(straight);
  for_roots([&](std::uint32_t root, const Trace& row) {
    if (!row.is_significant() || is_in_depths(row)) return;
    const auto seek = [&](const tracks::Corridor& corridor, const auto& is_same) {
      const auto mismatch = [&](std::uint32_t position, double gap_s, double shorter_s) {
        const Trace& other = rows_[position];
        const bool may_be = gap_s <= pause_s(shorter_s) &&
                            straight[position][other.time_s > row.time_s ? 0 : 1] == none &&
                            pointings.same_target(row.pointing, other.pointing) &&
                            is_same(row, other);
        return may_be ? std::optional{std::abs(other.frequency_hz - row.frequency_hz) /
                                      (row.half_width_hz() + row.sweep_hz())}
                      : std::nullopt;
      };
      seek_next(root, corridor, mismatch, next[root]);
    };
    if (row.is_carrier() || row.is_spike())
      seek(tracks::corridor_of_bends(row), tracks::bends_into);
    if (tracks::may_be_stationary(row))
      seek(tracks::corridor_in_place(row, pause_s(row.duration_s)), tracks::stays_at);
  });
}

void Groups::unite(std::uint32_t a, std::uint32_t b) {
  a = find(a);
  b = find(b);
  head_[a] = head_[b] = rows_[a].rank < rows_[b].rank ? a : b;
}

std::uint32_t Groups::find(std::uint32_t row) {
  while (head_[row] != row) row = head_[row] = head_[head_[row]];
  return row;
}

}  // namespace multibeam::sift
