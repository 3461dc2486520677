#include "src/sift/off_scans.h"

#include <algorithm>
#include <atomic>
#include <tuple>
#include <utility>

#include "src/sift/likeness.h"
#include "src/sift/recurrences.h"
#include "src/sift/relations.h"

namespace multibeam::sift {
namespace {

// Gives each spike the least-squares line through them all, if that says more than it does alone.
void fit_chain(std::span<Event> spikes) {
  const auto count = static_cast<double>(spikes.size());
  const Event first = spikes.front();
  double mean_s = 0, mean_hz = 0;
  for (const Event& spike : spikes) {
    mean_s += (spike.time_s - first.time_s) / count;
    mean_hz += (spike.frequency_hz - first.frequency_hz) / count;
  }
  mean_s += first.time_s;
  mean_hz += first.frequency_hz;
  double squares = 0, products = 0;
  for (const Event& spike : spikes) {
    squares += (spike.time_s - mean_s) * (spike.time_s - mean_s);
    products += (spike.time_s - mean_s) * (spike.frequency_hz - mean_hz);
  }
  if (!(squares > 0)) return;
  const double drift_hz_s = products / squares;
  const double span_s = std::sqrt(12 * squares / count);
  const auto line_hz = [&](double time_s) { return mean_hz + drift_hz_s * (time_s - mean_s); };
  double stray_hz = 0;
  for (const Event& spike : spikes) {
    stray_hz = std::max(
        stray_hz, std::abs(spike.frequency_hz - line_hz(spike.time_s)) - spike.bandwidth_hz / 2);
  }
  for (Event& spike : spikes) {
    const double width_hz = std::max<double>(spike.bandwidth_hz, 2 * stray_hz);
    if (drift_error_hz_s(width_hz, span_s) >= spike.drift_error_hz_s) continue;
    spike.wanders = width_hz > 2 * spike.bandwidth_hz;
    spike.bandwidth_hz = static_cast<float>(width_hz);
    spike.frequency_hz = line_hz(spike.time_s);
    spike.drift_hz_s = static_cast<float>(drift_hz_s);
    spike.drift_error_hz_s = static_cast<float>(drift_error_hz_s(width_hz, span_s));
  }
}

// The spikes under a fleeting track lie on one swing of a line, whose drift will not last.
void hold_in_place(Event& spike) {
  spike.drift_hz_s = 0;
  spike.drift_error_hz_s = 0;
  spike.bandwidth_hz *= swing_bins / 2;
  spike.wanders = true;
}

}  // namespace

std::vector<Event> tracks_of(const EventIndex& events, const Groups& groups, bool roots_only) {
  std::vector<Event> tracks;
  tracks.reserve(groups.roots());
  for (std::uint32_t event = 0; event < events.size(); ++event) {
    if (roots_only ? !groups.speaks_for_group(event) : !groups.heads_its_kind(event)) continue;
    Event& track = tracks.emplace_back(events[event]);
    track.row = event;
    track.straight = sweeps_steadily(track) && groups.runs_on(event);
  }
  const auto chain = [&](const Event& track) {
    return std::tuple{groups.leader(track.row), track.kind};
  };
  std::ranges::sort(tracks, {}, [&](const Event& track) {
    return std::tuple{chain(track), track.row};
  });
  for (auto first = tracks.begin(); first != tracks.end();) {
    const auto last = std::find_if(
        first, tracks.end(), [&](const Event& track) { return chain(track) != chain(*first); });
    if (is_spike(*first) && is_fleeting(events[groups.leader(first->row)])) {
      std::for_each(first, last, hold_in_place);
    } else if (is_spike(*first)) {
      fit_chain({first, last});
    }
    first = last;
  }
  return tracks;
}

std::vector<std::uint32_t> seen_off_source(std::vector<Event> on, std::vector<Event> off,
                                           const Workers& workers) {
  const EventIndex on_index{std::move(on), workers};
  const EventIndex off_index{std::move(off), workers};
  std::vector<std::atomic<bool>> seen(on_index.size());
  const auto follow = [&](const EventIndex& guides, const EventIndex& others, bool guide_is_on) {
    workers.for_each(guides.size(), 1024, [&](std::size_t position) {
      const Event& guide = guides[position];
      others.search(other_scan_corridor(guide), no_event,
                    EventIndex::effort(guides.size(), guide.rank), [&](std::uint32_t other) {
                      if (recurs(guide, others[other])) seen[guide_is_on ? position : other] = true;
                    });
    });
  };
  follow(on_index, off_index, true);
  follow(off_index, on_index, false);
  std::vector<std::uint32_t> rows;
  for (std::size_t position = 0; position < seen.size(); ++position) {
    if (seen[position]) rows.push_back(on_index[position].row);
  }
  return rows;
}

}  // namespace multibeam::sift
