#include "src/sift/match/nights.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numbers>

namespace multibeam::sift {
namespace {

using tracks::Miss;
using tracks::Sighting;

// Two lines as if they were seen at one time. `extra_error_hz` allows for what that leaves out.
Miss miss_between(Sighting a, Sighting b, double extra_error_hz) {
  a.time_s = b.time_s = 0;
  b.frequency_error_hz = std::hypot(b.frequency_error_hz, extra_error_hz);
  return tracks::Path{a, 0}.miss(b);
}

struct Line {
  Sighting seen;
  std::uint32_t root = 0;
  double rivals = 0;  // the lines that are at least as strong
};

using Lines = std::multimap<double, Line>;  // by frequency

template <class Visit>
void for_neighbours(const Lines& lines, double frequency_hz, const Visit& visit) {
  auto next = lines.lower_bound(frequency_hz);
  auto left = tracks::neighbour_lines;
  for (; left < 2 * tracks::neighbour_lines && next != lines.begin(); ++left) --next;
  for (; left > 0 && next != lines.end(); --left) visit((next++)->second);
}

}  // namespace

void join_nights(Signals& signals, const AtBarycentre& at_barycentre) {
  constexpr double orbital_speed = 1e-4;  // of the Earth, over that of light
  constexpr double frame_error = 1e-10;   // 0.03 m/s
  const Pointings& pointings = signals.pointings();
  if (pointings.scans().size() < 2) return;
  Lines lines;
  std::vector<Line> by_rank;
  for (const std::uint32_t head : signals.by_rank()) {
    if (!signals.is_head(head) || !signals[head].is_line()) continue;
    const std::optional<SkyLine> sky = at_barycentre(signals[head]);
    if (!sky) continue;
    Line line{signals[head].sighting(), head, static_cast<double>(lines.size())};
    line.seen.frequency_hz = sky->frequency_hz;
    line.seen.drift_hz_s = sky->drift_hz_s;
    by_rank.push_back(lines.emplace(sky->frequency_hz, line)->second);
  }
  for (const Line& line : by_rank) {
    if (!signals.is_head(line.root)) continue;
    const Trace& own = signals[line.root];
    for_neighbours(lines, line.seen.frequency_hz, [&](const Line& weaker) {
      const Trace& other = signals[weaker.root];
      if (other.rank <= own.rank || !signals.is_head(weaker.root) ||
          std::abs(other.time_s - own.time_s) <= tracks::longest_parabola_s ||
          !pointings.same_target(own.pointing, other.pointing)) {
        return;
      }
      const double apart_rad =
          pointings.separation_deg(own.pointing, other.pointing) * std::numbers::pi / 180;
      const double error_hz = line.seen.frequency_hz * (frame_error + orbital_speed * apart_rad);
      if (!miss_between(line.seen, weaker.seen, error_hz)
               .is_match(weaker.rivals, pointings.band_hz(other.pointing))) {
        return;
      }
      // At some hour of some night, a steady transmitter shows no drift.
      if (!signals.flags(weaker.root).contains(io::Flag::zero_drift))
        signals.flags(line.root).erase(io::Flag::zero_drift);
      signals.join(line.root, weaker.root);
    });
  }
}

void find_returning_lines(Signals& signals) {
  const Pointings& pointings = signals.pointings();
  if (pointings.scans().back().visit == 0) return;
  Lines lines;
  for (const std::uint32_t root : signals.by_rank()) {
    const Trace& line = signals[root];
    if (!line.is_line() || !signals.speaks(root)) continue;
    lines.emplace(line.frequency_hz,
                  Line{line.sighting(), root, static_cast<double>(lines.size() + 1)});
  }
  signals.for_each_head([&](std::uint32_t head) {
    const Trace& own = signals[head];
    if (!own.is_line()) return;
    for_neighbours(lines, own.frequency_hz, [&](const Line& line) {
      const Trace& other = signals[line.root];
      const double apart_s = std::abs(other.time_s - own.time_s);
      // Within an observation, a line is followed along its path.
      if (apart_s <= tracks::longest_parabola_s ||
          (pointings.is_off(own.pointing) == pointings.is_off(other.pointing) &&
           !pointings.point_apart(own.pointing, other.pointing, apart_s))) {
        return;
      }
      // Each may have been caught at any moment of its sweep.
      const double error_hz = (own.sweep_hz() + other.sweep_hz()) / 4;
      const Miss closeness{.width_hz =
                               2 * std::max<double>(std::abs(other.frequency_hz - own.frequency_hz),
                                                    std::max(own.bin_hz, other.bin_hz))};
      if (miss_between(own.sighting(), line.seen, error_hz).is_within_errors() &&
          closeness.is_match(line.rivals, pointings.band_hz(other.pointing))) {
        signals.note(head).seen_in.push_back(other.pointing);
      }
    });
  });
}

}  // namespace multibeam::sift
