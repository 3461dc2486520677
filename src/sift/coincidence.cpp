#include "src/sift/coincidence.h"

#include <algorithm>

#include "src/sift/relations.h"
#include "src/tracks/constants.h"

namespace multibeam::sift {
namespace {

// The time within which one source must have been in both beams to give both events.
double time_window_s(const Event& a, const Event& b) {
  const double apart_s = std::abs(a.time_s - b.time_s);
  // A Gaussian's time is that of the crossing. Any other event may have come at any moment.
  return a.kind == io::Kind::gaussian ? apart_s : apart_s + (a.duration_s + b.duration_s) / 2;
}

}  // namespace

std::vector<BeamSightings> compare_beams(const EventIndex& events, const Groups& groups,
                                         const Feeds& feeds, const Workers& workers) {
  std::vector<BeamSightings> sightings(events.size());
  if (feeds.size() < 2) return sightings;
  workers.for_each(events.size(), 1024, [&](std::size_t position) {
    if (!groups.speaks_for_group(position)) return;
    const Event& event = events[position];
    BeamSightings& seen = sightings[position];
    std::vector<std::uint32_t> lit, bright;  // brighter than a formed beam's sidelobe
    double within_s = 0;
    std::uint32_t best_rank = events[groups.leader(position)].rank;
    events.search(surroundings(event), no_event, EventIndex::effort(groups.roots(), event.rank),
                  [&](std::uint32_t position_of_other) {
                    const Event& other = events[position_of_other];
                    if (other.feed == event.feed || !coincide(event, other)) return;
                    // A train's copies at wrong drifts have periods enough to match any by chance.
                    if (other.periodic() && !groups.heads_its_kind(position_of_other)) return;
                    if (std::ranges::count(lit, other.feed) == 0) lit.push_back(other.feed);
                    if ((feeds.input(other.feed).info.antennas == 0 ||
                         other.excess >= tracks::beam_edge_share * event.excess) &&
                        std::ranges::count(bright, other.feed) == 0) {
                      bright.push_back(other.feed);
                    }
                    within_s = std::max(within_s, time_window_s(event, other));
                    const std::uint32_t leader = groups.leader(position_of_other);
                    if (events[leader].rank < best_rank) {
                      best_rank = events[leader].rank;
                      seen.stronger = leader;
                    }
                  });
    if (lit.empty()) return;
    bright.push_back(event.feed);
    seen.beams = static_cast<std::uint16_t>(std::min<std::size_t>(lit.size() + 1, UINT16_MAX));
    seen.rules_out_sky = feeds.rule_out_sky(bright, within_s);
  });
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    BeamSightings& group = sightings[groups.leader(event)];
    group.beams = std::max(group.beams, sightings[event].beams);
    group.rules_out_sky |= sightings[event].rules_out_sky;
  }
  return sightings;
}

bool is_mirror_image(const EventIndex& events, const Groups& groups, std::uint32_t position,
                     double center_hz, std::uint32_t significant_events) {
  Event image = events[position];
  image.frequency_hz = 2 * center_hz - image.frequency_hz;
  image.drift_hz_s = -image.drift_hz_s;
  bool found = false;
  std::uint32_t below_rank = std::min(image.rank, significant_events);
  events.search(
      surroundings(image), below_rank, EventIndex::effort(groups.roots(), image.rank),
      [&](std::uint32_t other) {
        const Event& line = events[other];
        if (line.feed == image.feed && groups.leader(other) != position && mirrors(line, image)) {
          found = true;
          below_rank = 0;
        }
      });
  return found;
}

}  // namespace multibeam::sift
