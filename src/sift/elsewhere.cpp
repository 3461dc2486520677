#include "src/sift/elsewhere.h"

#include <algorithm>

#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

// The time within which one source must have been in both beams to give both rows.
double time_window_s(const Trace& a, const Trace& b) {
  const double apart_s = std::abs(a.time_s - b.time_s);
  // A Gaussian's time is that of the crossing. Any other row may have come at any moment.
  return a.extent() == io::Extent::crossing ? apart_s : apart_s + (a.duration_s + b.duration_s) / 2;
}

Elsewhere in_other_beams(const Groups& groups, std::uint32_t root, const Pointings& pointings) {
  const Index& rows = groups.rows();
  const Trace& row = rows[root];
  std::vector<std::uint32_t> lit, bright;  // brighter than a formed beam's sidelobe
  double within_s = 0;
  std::uint32_t strongest = groups.head(root);
  rows.search(corridor_of(row), groups.effort(row), [&](std::uint32_t position) {
    const Trace& other = rows[position];
    if (other.pointing == row.pointing || !tracks::coincides(row, other)) return;
    if (std::ranges::count(lit, other.pointing) == 0) lit.push_back(other.pointing);
    if ((pointings.input(other.pointing).info.antennas == 0 ||
         other.excess >= tracks::beam_edge_share * row.excess) &&
        std::ranges::count(bright, other.pointing) == 0) {
      bright.push_back(other.pointing);
    }
    within_s = std::max(within_s, time_window_s(row, other));
    if (other.rank < row.rank && rows[groups.head(position)].rank < rows[strongest].rank)
      strongest = groups.head(position);
  });
  if (lit.empty()) return {};
  bright.push_back(row.pointing);
  return {.stronger = strongest == groups.head(root) ? tracks::none : strongest,
          .beams = static_cast<std::uint16_t>(std::min<std::size_t>(lit.size() + 1, UINT16_MAX)),
          .rules_out_sky = pointings.rule_out_sky(bright, within_s)};
}

bool is_off_source(const Trace& row, bool moves_on, const Groups& off, std::size_t leaves) {
  // A brief row's drift says nothing of where it will be in another scan.
  const double reach_s = row.is_carrier() || row.is_periodic()
                             ? tracks::longest_parabola_s
                             : tracks::longest_gap_durations * row.duration_s;
  bool found = false;
  off.rows().search(tracks::corridor_ahead(row, reach_s), leaves, [&](std::uint32_t other) {
    found = found || tracks::follows(row, off.rows()[other]);
  });
  if (found || moves_on) return found;
  off.rows().search(tracks::corridor_in_place(row, HUGE_VAL), leaves, [&](std::uint32_t other) {
    found = found || (!off.moves_on(other) && tracks::stays_at(row, off.rows()[other]));
  });
  return found;
}

}  // namespace

std::vector<Elsewhere> look_elsewhere(const Groups& on, const Groups& off,
                                      const Pointings& pointings, const Poll& poll) {
  const Index& rows = on.rows();
  std::vector<Elsewhere> seen(rows.size());
  tracks::for_each(rows.size(), 1024, poll, [&](std::size_t root) {
    if (!on.speaks_for_group(root)) return;
    if (pointings.size() > 1) seen[root] = in_other_beams(on, root, pointings);
    Trace row = rows[root];
    row.time_s -= pointings.unknown_start_s(row.pointing);
    seen[root].off_source = is_off_source(row, on.moves_on(root), off, on.effort(row));
  });
  for (std::uint32_t row = 0; row < rows.size(); ++row) {
    Elsewhere& group = seen[on.head(row)];
    group.beams = std::max(group.beams, seen[row].beams);
    group.rules_out_sky |= seen[row].rules_out_sky;
    group.off_source |= seen[row].off_source;
  }
  return seen;
}

bool is_mirror_image(const Groups& groups, std::uint32_t head, double center_hz) {
  Trace image = groups.rows()[head];
  image.frequency_hz = 2 * center_hz - image.frequency_hz;
  image.drift_hz_s = -image.drift_hz_s;
  bool found = false;
  groups.rows().search(corridor_of(image), groups.effort(image), [&](std::uint32_t other) {
    const Trace& line = groups.rows()[other];
    found = found ||
            (line.pointing == image.pointing && line.kind == image.kind && line.is_significant() &&
             groups.head(other) != head && image.excess <= tracks::strongest_image * line.excess &&
             (groups.moves_on(other) || !groups.moves_on(head)) && tracks::coincides(image, line));
  });
  return found;
}

}  // namespace multibeam::sift
