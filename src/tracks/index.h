#pragma once

#include <array>
#include <span>
#include <vector>

#include "src/tracks/parallel.h"
#include "src/tracks/trace.h"

namespace multibeam::tracks {

// A part of the time-frequency plane: a track that widens away from its middle.
struct Corridor {
  double start_s, end_s;
  double time_s, frequency_hz, drift_hz_s;
  double half_width_hz;
  double widening_hz_s = 0;
};

// The track's own main lobe, for its own time and for `beyond_s` before and after.
Corridor corridor_of(const Trace& trace, double beyond_s = 0);

// Finds the traces near a track: a tree of boxes in time and frequency, each of which also knows
// the best rank within it. Unlike an R-tree it can go to the strongest traces first, which is what
// keeps a flood of millions from taking quadratic time.
class Index {
 public:
  // Ranks the traces in the order given, and reorders them so that neighbours are close in memory.
  // No search finds one until it is shown.
  explicit Index(std::vector<Trace> strongest_first, const Poll& poll = {});
  void show(std::uint32_t position);

  [[nodiscard]] const Trace& operator[](std::size_t position) const { return traces_[position]; }
  [[nodiscard]] std::size_t size() const { return traces_.size(); }
  [[nodiscard]] std::span<const std::uint32_t> by_rank() const { return by_rank_; }

  // How many leaves one of `searches` may open. Only in a flood is that fewer than it needs, and
  // even then the strongest traces are compared with all their neighbours.
  static constexpr std::size_t least_effort = 2;
  [[nodiscard]] static std::size_t effort(std::size_t searches, std::uint32_t rank) {
    const std::size_t in_all = 40'000'000 / (1 + searches / 1'000'000);
    return least_effort + in_all / (searches + 1) + 1'000'000 / (rank + std::size_t{100});
  }

  // Calls visit(position) for the traces whose reach may touch the corridor. Returns whether so
  // many leaves were enough to find them all.
  template <class Visit>
  bool search(const Corridor& corridor, std::size_t leaves, const Visit& visit) const {
    std::array<std::uint32_t, 40> pending;
    std::size_t waiting = 0;
    pending[waiting++] = 1;
    while (waiting > 0) {
      const std::uint32_t node = pending[--waiting];
      if (!boxes_[node].touches(corridor)) continue;
      if (node < leaves_) {
        const bool right_first = boxes_[2 * node + 1].best_rank < boxes_[2 * node].best_rank;
        pending[waiting++] = 2 * node + (right_first ? 0 : 1);
        pending[waiting++] = 2 * node + (right_first ? 1 : 0);
        continue;
      }
      if (leaves-- == 0) return false;
      const std::size_t end = leaf_start(node - leaves_ + 1);
      for (auto position = leaf_start(node - leaves_); position < end; ++position) {
        if (!std::isnan(reaches_hz_[position]) && may_touch(position, corridor)) visit(position);
      }
    }
    return true;
  }

  // Of a trace that is shown. A quick test that spares most the exact one.
  [[nodiscard]] bool may_touch(std::uint32_t position, const Corridor& path) const {
    const Trace& trace = traces_[position];
    const double half_s = trace.duration_s / 2;
    const double later_s = trace.time_s - path.time_s;
    const double apart_hz =
        std::abs(trace.frequency_hz - path.frequency_hz - path.drift_hz_s * later_s);
    const double reach_hz = path.half_width_hz + reaches_hz_[position] +
                            std::abs(trace.drift_hz_s - path.drift_hz_s) * half_s +
                            path.widening_hz_s * (std::abs(later_s) + half_s);
    return (int{apart_hz <= reach_hz} & int{trace.end_s() >= path.start_s} &
            int{trace.start_s() <= path.end_s}) != 0;
  }

 private:
  struct Box {
    double start_s = HUGE_VAL, end_s = -HUGE_VAL, low_hz = HUGE_VAL, high_hz = -HUGE_VAL;
    std::uint32_t best_rank = none;

    bool operator==(const Box&) const = default;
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

  [[nodiscard]] std::uint32_t leaf_start(std::size_t leaf) const {
    return static_cast<std::uint32_t>((leaf * traces_.size() + leaves_ - 1) / leaves_);
  }
  void split(std::size_t first_leaf, std::size_t leaves);

  std::vector<Trace> traces_;
  std::vector<float> reaches_hz_;       // NaN until it is shown
  std::vector<std::uint32_t> by_rank_;  // positions
  std::uint32_t leaves_;                // a power of two
  std::vector<Box> boxes_;              // node n has the children 2n and 2n + 1
};

}  // namespace multibeam::tracks
