#include <algorithm>

#include "src/sift/group/steps.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

// The time within which one source must have been in both beams to give both rows.
double time_window_s(const Trace& a, const Trace& b) {
  const double apart_s = std::abs(a.time_s - b.time_s);
  // A Gaussian's time is that of the crossing. Any other row may have come at any moment.
  return a.extent() == io::Extent::crossing ? apart_s : apart_s + (a.duration_s + b.duration_s) / 2;
}

// A line that wanders is traced in a beam where it is strong. Where it is a little weaker, it
// leaves straight tracks that lie within its band.
bool is_tangent_of(const Trace& line, const Trace& other) {
  return line.is_lasting() && other.is_lasting() && !other.removed && line.overlaps(other) &&
         other.excess > tracks::strongest_sidelobe * line.excess &&
         std::abs(other.frequency_hz - line.frequency_at(other.time_s)) < line.stray_hz;
}

// Returns the head of the strongest signal that shows it.
std::uint32_t compare_beams(Signals& signals, std::uint32_t root) {
  const Pointings& pointings = signals.pointings();
  const Trace& row = signals[root];
  std::vector<std::uint32_t> lit, bright;  // brighter than a formed beam's sidelobe
  double within_s = 0;
  std::uint32_t strongest = signals.head(root);
  const bool is_whole = signals.search(root, corridor_of(row), [&](std::uint32_t position) {
    const Trace& other = signals[position];
    if (other.pointing == row.pointing ||
        pointings.is_off(other.pointing) != pointings.is_off(row.pointing) ||
        !(tracks::coincides(row, other) || is_tangent_of(row, other))) {
      return;
    }
    if (std::ranges::count(lit, other.pointing) == 0) lit.push_back(other.pointing);
    if ((pointings.input(other.pointing).info.antennas == 0 ||
         other.excess >= tracks::beam_edge_share * row.excess) &&
        std::ranges::count(bright, other.pointing) == 0) {
      bright.push_back(other.pointing);
    }
    within_s = std::max(within_s, time_window_s(row, other));
    if (other.rank < row.rank && signals[signals.head(position)].rank < signals[strongest].rank)
      strongest = signals.head(position);
  });
  if (!is_whole) signals.leave_unchecked(root);
  if (lit.empty()) return strongest;
  bright.push_back(row.pointing);
  if (pointings.rule_out_sky(bright, within_s)) signals.flags(root).insert(io::Flag::multibeam);
  signals.note(root).beams = std::move(lit);
  return strongest;
}

}  // namespace

void join_beams(Signals& signals) {
  if (signals.pointings().size() < 2) return;
  std::vector<std::uint32_t> strongest(signals.size());
  signals.for_each_row([&](std::uint32_t root) {
    if (signals.speaks(root)) strongest[root] = compare_beams(signals, root);
  });
  // The stronger signal's own evidence decides the flags.
  for (const std::uint32_t head : signals.by_rank()) {
    if (signals.is_head(head) && strongest[head] != head) signals.absorb(strongest[head], head);
  }
}

}  // namespace multibeam::sift
