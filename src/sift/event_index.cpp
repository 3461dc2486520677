#include "src/sift/event_index.h"

#include <algorithm>
#include <bit>
#include <tuple>
#include <utility>

#include "src/sift/likeness.h"
#include "src/sift/relations.h"

namespace multibeam::sift {
namespace {

constexpr std::size_t most_in_a_leaf = 12;

bool ranks_before(const Event& a, const Event& b) {
  if (a.significance != b.significance) return a.significance > b.significance;
  return std::tie(b.excess, a.time_s, a.frequency_hz, a.feed, a.drift_hz_s, a.kind, a.row) <
         std::tie(a.excess, b.time_s, b.frequency_hz, b.feed, b.drift_hz_s, b.kind, b.row);
}

// Whether halving by time would leave fewer events reaching across the cut than halving by
// frequency. A sample of them is enough to tell.
bool spread_more_in_time(std::span<const Event> events) {
  double first_s = HUGE_VAL, last_s = -HUGE_VAL, low_hz = HUGE_VAL, high_hz = -HUGE_VAL;
  double durations_s = 0, widths_hz = 0;
  for (std::size_t i = 0; i < events.size(); i += events.size() / 32 + 1) {
    const Event& event = events[i];
    first_s = std::min(first_s, event.time_s);
    last_s = std::max(last_s, event.time_s);
    low_hz = std::min(low_hz, event.frequency_hz);
    high_hz = std::max(high_hz, event.frequency_hz);
    durations_s += event.duration_s;
    widths_hz += 3 * event.bandwidth_hz + sweep_hz(event);
  }
  return (last_s - first_s) * widths_hz > (high_hz - low_hz) * durations_s;
}

}  // namespace

void EventIndex::Box::add(const Box& other) {
  start_s = std::min(start_s, other.start_s);
  end_s = std::max(end_s, other.end_s);
  low_hz = std::min(low_hz, other.low_hz);
  high_hz = std::max(high_hz, other.high_hz);
  best_rank = std::min(best_rank, other.best_rank);
}

EventIndex::Box EventIndex::box_of(const Event& event) {
  const Corridor own = surroundings(event);
  const double reach_hz =
      own.half_width_hz + std::abs(own.drift_hz_s) * (own.end_s - own.start_s) / 2;
  return {own.start_s, own.end_s, own.frequency_hz - reach_hz, own.frequency_hz + reach_hz,
          event.rank};
}

EventIndex::EventIndex(std::vector<Event> events, const Workers& workers)
    : events_{std::move(events)},
      by_rank_(events_.size()),
      leaves_{static_cast<std::uint32_t>(std::bit_ceil(events_.size() / most_in_a_leaf + 1))},
      boxes_(2 * std::size_t{leaves_}) {
  std::ranges::sort(events_, [](const Event& a, const Event& b) { return ranks_before(a, b); });
  for (std::uint32_t rank = 0; Event & event : events_) event.rank = rank++;

  for (std::size_t leaves = leaves_; leaves > 1; leaves /= 2) {
    workers.for_each(leaves_ / leaves, 1024 / leaves + 1,
                     [&](std::size_t node) { split(node * leaves, leaves); });
  }
  workers.for_each(leaves_, 1024, [&](std::size_t leaf) {
    for (std::uint32_t position = leaf_start(leaf); position < leaf_start(leaf + 1); ++position) {
      boxes_[leaves_ + leaf].add(box_of(events_[position]));
      by_rank_[events_[position].rank] = position;
    }
  });
  for (std::size_t node = leaves_ - 1; node >= 1; --node) {
    boxes_[node] = boxes_[2 * node];
    boxes_[node].add(boxes_[2 * node + 1]);
  }
}

void EventIndex::split(std::size_t first_leaf, std::size_t leaves) {
  const auto first = events_.begin() + leaf_start(first_leaf);
  const auto middle = events_.begin() + leaf_start(first_leaf + leaves / 2);
  const auto last = events_.begin() + leaf_start(first_leaf + leaves);
  const auto key = spread_more_in_time({first, last}) ? &Event::time_s : &Event::frequency_hz;
  std::nth_element(first, middle, last,
                   [key](const Event& a, const Event& b) { return a.*key < b.*key; });
}

}  // namespace multibeam::sift
