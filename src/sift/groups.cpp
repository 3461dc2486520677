#include "src/sift/groups.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <unordered_map>

#include "src/sift/relations.h"

namespace multibeam::sift {

Groups::Groups(const EventIndex& events, const Feeds& feeds, const Workers& workers)
    : events_{events},
      parent_(events.size(), no_event),
      leader_(events.size()),
      heads_kind_(events.size()) {
  explain(workers);
  link(feeds, workers);
}

void Groups::explain(const Workers& workers) {
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    const Event& event = events_[position];
    std::uint32_t below_rank = event.rank;
    events_.search(surroundings(event), below_rank, EventIndex::effort(events_.size(), event.rank),
                   [&](std::uint32_t other) {
                     if (events_[other].feed != event.feed || !explains(events_[other], event))
                       return;
                     parent_[position] = other;
                     below_rank = events_[other].rank;
                   });
  });
  std::vector<io::KindSet> kinds(events_.size());
  for (const std::uint32_t event : events_.by_rank()) {
    const std::uint32_t root = leader_[event] = is_root(event) ? event : leader_[parent_[event]];
    roots_ += is_root(event) ? 1 : 0;
    heads_kind_[event] = !kinds[root].contains(events_[event].kind);
    kinds[root].insert(events_[event].kind);
  }
}

// A root takes only its best sequel on each side, so that neighbouring tones stay apart.
void Groups::link(const Feeds& feeds, const Workers& workers) {
  std::vector<std::array<std::uint32_t, 2>> sequels(events_.size(), {no_event, no_event});
  workers.for_each(events_.size(), 1024, [&](std::size_t position) {
    if (!is_root(position)) return;
    const Event& event = events_[position];
    std::array least{HUGE_VAL, HUGE_VAL};
    events_.search(
        sequel_corridor(event), no_event, EventIndex::effort(roots_, event.rank),
        [&](std::uint32_t other) {
          if (other == position || !is_root(other)) return;
          const Event& next = events_[other];
          const std::optional<double> mismatch = sequel_mismatch(event, next);
          const bool after = next.time_s != event.time_s ? next.time_s > event.time_s
                                                         : next.frequency_hz > event.frequency_hz;
          const std::size_t side = after ? 1 : 0;
          if (mismatch && *mismatch < least[side] && feeds.same_target(event.feed, next.feed)) {
            least[side] = *mismatch;
            sequels[position][side] = other;
          }
        });
  });
  for (std::uint32_t event = 0; event < events_.size(); ++event) {
    for (const std::uint32_t sequel : sequels[event]) {
      if (sequel == no_event) continue;
      const std::uint32_t a = find(event);
      const std::uint32_t b = find(sequel);
      leader_[a] = leader_[b] = events_[a].rank < events_[b].rank ? a : b;
    }
  }
  for (std::uint32_t event = 0; event < events_.size(); ++event) leader_[event] = find(event);
}

std::uint32_t Groups::find(std::uint32_t event) {
  while (leader_[event] != event) event = leader_[event] = leader_[leader_[event]];
  return event;
}

std::vector<Event> Groups::tracks(bool roots_only) const {
  // The first and last root of each group that has several.
  std::unordered_map<std::uint32_t, std::array<std::uint32_t, 2>> ends;
  for (std::uint32_t event = 0; event < events_.size(); ++event) {
    const std::uint32_t group = leader_[event];
    if (!is_root(event) || group == event) continue;
    auto& [first, last] = ends.try_emplace(group, std::array{group, group}).first->second;
    if (events_[event].time_s < events_[first].time_s) first = event;
    if (events_[event].time_s > events_[last].time_s) last = event;
  }
  std::vector<Event> tracks;
  tracks.reserve(roots_only ? roots_ : std::ranges::count(heads_kind_, true));
  for (std::uint32_t event = 0; event < events_.size(); ++event) {
    if (roots_only ? !is_root(event) : !heads_kind_[event]) continue;
    Event& track = tracks.emplace_back(events_[event]);
    track.row = event;
    const auto span = ends.find(leader_[event]);
    if (span == ends.end() || track.kind != io::Kind::spike) continue;
    const Event& first = events_[span->second[0]];
    const Event& last = events_[span->second[1]];
    const double span_s = last.time_s - first.time_s;
    const double error_hz_s =
        drift_error_hz_s(std::max(first.bandwidth_hz, last.bandwidth_hz), span_s);
    if (span_s > 0 && error_hz_s < track.drift_error_hz_s) {
      track.drift_hz_s = static_cast<float>((last.frequency_hz - first.frequency_hz) / span_s);
      track.drift_error_hz_s = static_cast<float>(error_hz_s);
    }
  }
  return tracks;
}

}  // namespace multibeam::sift
