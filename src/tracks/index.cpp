#include "src/tracks/index.h"

#include <algorithm>
#include <bit>
#include <utility>

#include "src/tracks/leakage.h"

namespace multibeam::tracks {
namespace {

constexpr std::size_t most_in_a_leaf = 12;

// Whether halving by time would leave fewer traces reaching across the cut than halving by
// frequency. A sample of them is enough to tell.
bool spread_more_in_time(std::span<const Trace> traces) {
  double first_s = HUGE_VAL, last_s = -HUGE_VAL, low_hz = HUGE_VAL, high_hz = -HUGE_VAL;
  double durations_s = 0, widths_hz = 0;
  for (std::size_t i = 0; i < traces.size(); i += traces.size() / 32 + 1) {
    const Trace& trace = traces[i];
    first_s = std::min(first_s, trace.time_s);
    last_s = std::max(last_s, trace.time_s);
    low_hz = std::min(low_hz, trace.frequency_hz);
    high_hz = std::max(high_hz, trace.frequency_hz);
    durations_s += trace.duration_s;
    widths_hz += 2 * trace.half_width_hz() + trace.sweep_hz();
  }
  return (last_s - first_s) * widths_hz > (high_hz - low_hz) * durations_s;
}

}  // namespace

Corridor corridor_of(const Trace& trace, double beyond_s) {
  return {trace.start_s() - beyond_s, trace.end_s() + beyond_s, trace.time_s,
          trace.frequency_hz,         trace.drift_hz_s,         trace.half_width_hz()};
}

Index::Index(std::vector<Trace> strongest_first, const Poll& poll)
    : traces_{std::move(strongest_first)},
      reaches_hz_(traces_.size(), NAN),
      by_rank_(traces_.size()),
      leaves_{static_cast<std::uint32_t>(std::bit_ceil(traces_.size() / most_in_a_leaf + 1))},
      boxes_(2 * std::size_t{leaves_}) {
  for (std::uint32_t rank = 0; Trace & trace : traces_) trace.rank = rank++;
  constexpr std::size_t leaves_at_a_time = 1 << 14;
  for (std::size_t leaves = leaves_; leaves > 1; leaves /= 2) {
    for_each(leaves_ / leaves, leaves_at_a_time / leaves + 1, poll,
             [&](std::size_t node) { split(node * leaves, leaves); });
  }
  for (std::uint32_t position = 0; const Trace& trace : traces_) by_rank_[trace.rank] = position++;
}

void Index::split(std::size_t first_leaf, std::size_t leaves) {
  const auto first = traces_.begin() + leaf_start(first_leaf);
  const auto middle = traces_.begin() + leaf_start(first_leaf + leaves / 2);
  const auto last = traces_.begin() + leaf_start(first_leaf + leaves);
  const auto key = spread_more_in_time({first, last}) ? &Trace::time_s : &Trace::frequency_hz;
  std::nth_element(first, middle, last,
                   [key](const Trace& a, const Trace& b) { return a.*key < b.*key; });
}

void Index::show(std::uint32_t position) {
  const Trace& trace = traces_[position];
  reaches_hz_[position] = static_cast<float>(reach_hz(trace));
  const double half_hz = reaches_hz_[position] + trace.sweep_hz() / 2;
  for (auto node = leaves_ + std::size_t{position} * leaves_ / size(); node > 0; node /= 2) {
    const Box& box = boxes_[node];
    const Box grown{std::min(box.start_s, trace.start_s()), std::max(box.end_s, trace.end_s()),
                    std::min(box.low_hz, trace.frequency_hz - half_hz),
                    std::max(box.high_hz, trace.frequency_hz + half_hz),
                    std::min(box.best_rank, trace.rank)};
    if (std::exchange(boxes_[node], grown) == grown) break;
  }
}

}  // namespace multibeam::tracks
