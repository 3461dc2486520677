#pragma once

#include <array>
#include <cmath>
#include <cstdint>
#include <span>
#include <vector>

#include "src/sift/event.h"
#include "src/sift/workers.h"

namespace multibeam::sift {

// Finds the events near a track: a tree of boxes in time and frequency, each of which also knows
// the best rank within it. Unlike an R-tree it can go to the strongest events first, which is what
// keeps a flood of millions from taking quadratic time.
class EventIndex {
 public:
  // Ranks the events, and reorders them so that neighbours are close in memory. Neither the ranks
  // nor the order depend on the order that they came in.
  EventIndex(std::vector<Event> events, const Workers& workers);

  [[nodiscard]] const Event& operator[](std::size_t position) const { return events_[position]; }
  [[nodiscard]] std::size_t size() const { return events_.size(); }
  [[nodiscard]] std::span<const std::uint32_t> by_rank() const { return by_rank_; }

  // How many leaves one of `searches` may open. Only in a flood is that fewer than it needs, and
  // even then the strongest events are compared with all their neighbours.
  [[nodiscard]] static std::size_t effort(std::size_t searches, std::uint32_t rank) {
    const std::size_t in_all = 40'000'000 / (1 + searches / 1'000'000);
    return 2 + in_all / (searches + 1) + 1'000'000 / (rank + std::size_t{100});
  }

  // Calls visit(position) for events that may touch the corridor and rank better than `below_rank`,
  // which `visit` may lower.
  template <class Visit>
  void search(const Corridor& corridor, const std::uint32_t& below_rank, std::size_t leaves,
              const Visit& visit) const {
    std::array<std::uint32_t, 40> pending;
    std::size_t waiting = 0;
    pending[waiting++] = 1;
    while (waiting > 0 && leaves > 0) {
      const std::uint32_t node = pending[--waiting];
      if (boxes_[node].best_rank >= below_rank || !boxes_[node].touches(corridor)) continue;
      if (node < leaves_) {
        const bool right_first = boxes_[2 * node + 1].best_rank < boxes_[2 * node].best_rank;
        pending[waiting++] = 2 * node + (right_first ? 0 : 1);
        pending[waiting++] = 2 * node + (right_first ? 1 : 0);
        continue;
      }
      --leaves;
      const std::size_t end = leaf_start(node - leaves_ + 1);
      for (auto position = leaf_start(node - leaves_); position < end; ++position) {
        if (events_[position].rank < below_rank && may_touch(events_[position], corridor)) {
          visit(position);
        }
      }
    }
  }

 private:
  struct Box {
    double start_s = HUGE_VAL, end_s = -HUGE_VAL, low_hz = HUGE_VAL, high_hz = -HUGE_VAL;
    std::uint32_t best_rank = no_event;

    void add(const Box& other);
    [[nodiscard]] bool touches(const Corridor& path) const {
      const double from_s = std::max(start_s, path.start_s) - path.time_s;
      const double to_s = std::min(end_s, path.end_s) - path.time_s;
      if (from_s > to_s) return false;
      const double middle_hz = path.frequency_hz + path.drift_hz_s * (from_s + to_s) / 2;
      const double reach_hz = path.half_width_hz + std::abs(path.drift_hz_s) * (to_s - from_s) / 2 +
                              path.widening_hz_s * std::max(-from_s, to_s);
      return middle_hz + reach_hz >= low_hz && middle_hz - reach_hz <= high_hz;
    }
  };

  // A quick test that spares most events the exact one.
  static bool may_touch(const Event& event, const Corridor& path) {
    const double half_s = 0.51 * event.duration_s;
    const double later_s = event.time_s - path.time_s;
    const double apart_hz =
        std::abs(event.frequency_hz - path.frequency_hz - path.drift_hz_s * later_s);
    const double reach_hz = path.half_width_hz + farthest_sidelobe_bins * event.bandwidth_hz +
                            std::abs(event.drift_hz_s - path.drift_hz_s) * half_s +
                            path.widening_hz_s * (std::abs(later_s) + half_s);
    const int near = int{apart_hz <= reach_hz} & int{event.time_s + half_s >= path.start_s} &
                     int{event.time_s - half_s <= path.end_s};
    return near != 0;
  }

  static Box box_of(const Event& event);
  [[nodiscard]] std::uint32_t leaf_start(std::size_t leaf) const {
    return static_cast<std::uint32_t>(leaf * events_.size() / leaves_);
  }
  void split(std::size_t first_leaf, std::size_t leaves);

  std::vector<Event> events_;
  std::vector<std::uint32_t> by_rank_;  // positions
  std::uint32_t leaves_;                // a power of two
  std::vector<Box> boxes_;              // node n has the children 2n and 2n + 1
};

}  // namespace multibeam::sift
