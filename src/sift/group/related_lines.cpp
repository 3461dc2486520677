#include <algorithm>
#include <cmath>

#include "src/sift/course.h"
#include "src/sift/group/line_lists.h"
#include "src/sift/group/steps.h"
#include "src/statistics/gamma.h"

namespace multibeam::sift {
namespace {

bool drift_alike(const Trace& a, const Trace& b) {
  return std::abs(a.drift_hz_s - b.drift_hz_s) <=
         2 * std::hypot(a.sighting().drift_error_hz_s, b.sighting().drift_error_hz_s);
}

// Whether a third line lies this share of the way from the carrier to its sideband.
bool has_line_at(const Signals& signals, std::uint32_t carrier, const Trace& side, double share) {
  Trace expected = signals[carrier];
  expected.frequency_hz += share * (side.frequency_hz - expected.frequency_hz);
  const double within_hz = tracks::main_lobe_bins * finest_bin_hz(side, signals.pointings());
  bool is_there = false;
  signals.search(carrier, corridor_of(expected), [&](std::uint32_t other) {
    const Trace& line = signals[other];
    is_there |= other != carrier && line.rank != side.rank && line.pointing == side.pointing &&
                line.is_line() && drift_alike(line, expected) &&
                std::abs(line.frequency_at(expected.time_s) - expected.frequency_hz) <= within_hz;
  });
  return is_there;
}

// A modulated carrier's sidebands keep beside it in pairs and at even steps, and the fainter ones
// show in only some scans.
void note_sidebands(Signals& signals, std::span<const std::uint32_t> lines) {
  for (auto place = lines.begin(); place != lines.end(); ++place) {
    const Trace& own = signals[*place];
    const auto first = place - std::min(place - lines.begin(), tracks::neighbour_lines);
    const auto end = place + std::min(lines.end() - place, tracks::neighbour_lines + 1);
    for (const std::uint32_t other : std::span{first, end}) {
      const Trace& carrier = signals[other];
      if (carrier.excess > tracks::most_fading * own.excess &&
          signals.head(other) != signals.head(*place) && drift_alike(own, carrier) &&
          std::abs(carrier.frequency_hz - own.frequency_hz) <=
              tracks::farthest_sideband_bins * finest_bin_hz(own, signals.pointings()) &&
          (has_line_at(signals, other, own, -1) || has_line_at(signals, other, own, 0.5))) {
        signals.note(*place).family_of = other;
      }
    }
  }
}

// A line's drift over its frequency.
struct Rate {
  double per_s = 0;
  double error_per_s = 0;
  std::uint32_t root = 0;
};

// Of the strong lines that plainly drift, once for each signal.
std::vector<Rate> rates_of(const Signals& signals, std::span<const std::uint32_t> lines) {
  std::map<std::uint32_t, Rate> by_head;
  for (const std::uint32_t root : lines) {
    const Trace& line = signals[root];
    if (!(line.frequency_hz > 0) || by_head.contains(signals.head(root))) continue;
    const Course course{signals, signals.roots(root)};
    if (!course.path || std::ranges::count(course.on_path, root) == 0) continue;
    const tracks::Sighting now = course.path->at(line.time_s);
    if (std::abs(now.drift_hz_s) < tracks::fewest_in_a_crowd * now.drift_error_hz_s) continue;
    by_head[signals.head(root)] = {now.drift_hz_s / line.frequency_hz,
                                   now.drift_error_hz_s / line.frequency_hz, root};
  }
  std::vector<Rate> rates;
  rates.reserve(by_head.size());
  for (const auto& [head, rate] : by_head) rates.push_back(rate);
  std::ranges::sort(rates, {}, [&](const Rate& rate) {
    return std::pair{rate.per_s, signals[rate.root].rank};
  });
  return rates;
}

// How many of their drifts differ, as they do only if they are in proportion to frequency.
int distinct_drifts(const Signals& signals, std::span<const Rate> rates) {
  std::multimap<double, double> errors_by_frequency;
  for (const Rate& rate : rates) {
    errors_by_frequency.emplace(signals[rate.root].frequency_hz,
                                rate.error_per_s / std::abs(rate.per_s));
  }
  int count = 0;
  double last_hz = 0;
  for (const auto& [frequency_hz, error] : errors_by_frequency) {
    if (frequency_hz - last_hz <= tracks::gate_errors * error * frequency_hz) continue;
    ++count;
    last_hz = frequency_hz;
  }
  return count;
}

// One clock's products come and go together. One that comes out in other scans than most of them is
// kept apart, in their family. Equal drifts alone show nothing.
void join_clock(Signals& signals, std::span<const Rate> rates) {
  std::map<std::vector<std::uint32_t>, std::vector<std::uint32_t>> by_scans;
  for (const Rate& rate : rates) {
    if (signals[rate.root].snr() < tracks::strong_sigmas) continue;
    const Rows scans = signals.scans_showing(signals.roots(rate.root));
    by_scans[{scans.begin(), scans.end()}].push_back(rate.root);
  }
  for (const auto& [scans, lines] : by_scans) {
    if (std::ssize(lines) < tracks::fewest_teeth) continue;
    std::vector<Rate> own;
    std::ranges::copy_if(rates, std::back_inserter(own), [&lines = lines](const Rate& rate) {
      return std::ranges::count(lines, rate.root) > 0;
    });
    if (2 * distinct_drifts(signals, own) < tracks::fewest_teeth) continue;
    for (const std::uint32_t line : lines) signals.join(lines.front(), line);
    Findings& found = signals.note(lines.front());
    found.lines = std::max(found.lines, std::ssize(lines));
    for (const Rate& rate : rates) {
      if (signals.head(rate.root) != signals.head(lines.front()))
        signals.note(rate.root).family_of = lines.front();
    }
  }
}

void join_clocks(Signals& signals, std::span<const std::uint32_t> lines) {
  if (std::ssize(lines) < tracks::fewest_teeth) return;
  const std::vector<Rate> rates = rates_of(signals, lines);
  const auto within = [&](const Rate& rate, double errors) {
    const double reach_per_s = errors * rate.error_per_s;
    return std::span{std::ranges::lower_bound(rates, rate.per_s - reach_per_s, {}, &Rate::per_s),
                     std::ranges::upper_bound(rates, rate.per_s + reach_per_s, {}, &Rate::per_s)};
  };
  // A peak among the rates around it, where satellites and the sky give a broad hump.
  constexpr double around = tracks::fewest_teeth;
  const Rate* done = rates.data();
  for (const Rate& rate : rates) {
    const std::span alike = within(rate, 1);
    if (&rate < done || std::ssize(alike) < tracks::fewest_teeth) continue;
    const auto count = static_cast<double>(alike.size());
    const double expected =
        (static_cast<double>(within(rate, around).size()) - count + 1) / (around - 1);
    // A Poisson tail is the other side of a gamma distribution.
    const double chance = -std::expm1(statistics::log_chance_of_sum(count - 1, expected));
    if (chance * static_cast<double>(rates.size()) > tracks::chance_of_false_look) continue;
    const std::span members = within(alike[alike.size() / 2], 2);
    join_clock(signals, members);
    done = members.data() + members.size();
  }
}

}  // namespace

void join_related_lines(Signals& signals) {
  const LineLists lists{signals};
  for (auto [when, lines] : lists.all()) {
    std::erase_if(lines, [&](std::uint32_t line) {
      return !signals[line].is_significant() || signals.is_in_depths(line);
    });
    note_sidebands(signals, lines);
    join_clocks(signals, lines);
    if (signals.poll()) signals.poll()();
  }
}

}  // namespace multibeam::sift
