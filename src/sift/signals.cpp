#include "src/sift/signals.h"

#include <tbb/parallel_sort.h>

#include <algorithm>
#include <tuple>

#include "src/sift/course.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

using tracks::Cause;
using tracks::Index;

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

Index by_significance(std::vector<Trace> rows, const Poll& poll) {
  tbb::parallel_sort(rows, by_falling([](const Trace& row) { return row.significance; }));
  return Index{std::move(rows), poll};
}

}  // namespace

Signals::Signals(std::vector<Trace> rows, Pointings& pointings, Poll poll)
    : pointings_{pointings},
      poll_{std::move(poll)},
      causes_{causes_of(rows, poll_)},
      rows_{by_significance(std::move(rows), poll_)},
      toward_head_(size()),
      next_root_(size(), none),
      moves_on_(size()),
      flags_(size()),
      unchecked_(size()),
      findings_at_(size(), none) {
  std::vector<std::uint32_t> position_of(size());
  for_each_row([&](std::uint32_t row) { position_of[rows_[row].row] = row; });
  const std::vector<Cause> as_read = causes_;
  for_each_row([&](std::uint32_t row) {
    const Cause& cause = as_read[rows_[row].row];
    toward_head_[row] = position_of[cause.signal];
    causes_[row] = {toward_head_[row], cause.residual};
    if (is_root(row)) next_root_[row] = row;
  });
  for (std::uint32_t row = 0; row < size(); ++row) {
    if (is_root(row)) ++root_count_;
    if (causes_[row].residual > 0) rows_.show(row);
  }
}

std::uint32_t Signals::head(std::uint32_t row) const {
  while (!is_head(row)) row = toward_head_[row];
  return row;
}

std::uint32_t Signals::shorten_way_to_head(std::uint32_t row) {
  const std::uint32_t found = head(row);
  while (row != found) row = std::exchange(toward_head_[row], found);
  return found;
}

Rows Signals::roots(std::uint32_t row) const {
  Rows found{head(row)};
  while (next_root_[found.back()] != found.front()) found.push_back(next_root_[found.back()]);
  std::ranges::sort(found, {}, [&](std::uint32_t root) { return rows_[root].rank; });
  return found;
}

void Signals::join(std::uint32_t a, std::uint32_t b) {
  a = shorten_way_to_head(a);
  b = shorten_way_to_head(b);
  if (a == b) return;
  if (rows_[b].rank < rows_[a].rank) std::swap(a, b);
  toward_head_[b] = a;
  std::swap(next_root_[a], next_root_[b]);
  if (moves_on_[b]) moves_on_[a] = true;
}

void Signals::join_on_track(std::uint32_t a, std::uint32_t b) {
  join(a, b);
  const std::uint32_t first = head(a);
  const double bin_hz = finest_bin_hz(rows_[first], pointings_);
  for (const std::uint32_t end : {a, b}) {
    if (tracks::has_moved_on(rows_[first], rows_[end], bin_hz)) moves_on_[first] = true;
  }
}

void Signals::absorb(std::uint32_t stronger, std::uint32_t weaker) {
  for (const std::uint32_t root : roots(weaker)) next_root_[root] = none;
  toward_head_[head(weaker)] = shorten_way_to_head(stronger);
}

void Signals::for_each_row(const std::function<void(std::uint32_t)>& body) const {
  tracks::for_each(size(), 1024, poll_, body);
}

void Signals::for_each_head(const std::function<void(std::uint32_t)>& body) const {
  tracks::for_each(size(), 256, poll_, [&](std::size_t row) {
    if (is_head(row)) body(row);
  });
}

io::Flags Signals::flags(const Rows& roots) const {
  io::Flags all = flags_[roots.front()];
  for (const std::uint32_t root : roots) {
    if (flags_[root].contains(io::Flag::multibeam)) all.insert(io::Flag::multibeam);
  }
  return all;
}

Findings& Signals::note(std::uint32_t row) {
  if (findings_at_[row] == none) findings_at_[row] = findings_.emplace_back() - findings_.begin();
  return findings_[findings_at_[row]];
}

const Findings& Signals::findings(std::uint32_t row) const {
  static const Findings nothing;
  return findings_at_[row] == none ? nothing : findings_[findings_at_[row]];
}

Rows Signals::scans_showing(const Rows& roots) const {
  Rows scans;
  for (const std::uint32_t root : roots) {
    scans.push_back(scan(root));
    for (const std::uint32_t other : findings(root).seen_in)
      scans.push_back(pointings_.scan(other));
  }
  std::ranges::sort(scans);
  scans.erase(std::unique(scans.begin(), scans.end()), scans.end());
  return scans;
}

}  // namespace multibeam::sift
