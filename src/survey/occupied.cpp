// list_occupied(): the bands that interference occupies.
#include <fmt/format.h>

#include <cmath>
#include <queue>

#include "src/survey/conditions.h"
#include "src/survey/index.h"
#include "src/survey/memory.h"
#include "src/tracks/constants.h"

namespace multibeam::survey {
namespace {

// Any frequency has a line on some night of a long survey, so a few nights are not enough.
constexpr double least_occupied_share = 0.25;

// Goes up in frequency through the bands of observations and the ranges of their lines.
class Sweep {
 public:
  explicit Sweep(const Listener& listener) : listener_{listener} {}

  // In the order of their low ends.
  void add(double low_hz, double high_hz, std::int64_t observation, bool is_line) {
    advance_to(low_hz);
    ends_.emplace(high_hz, observation, is_line);
    is_line ? ++lines_[observation] : ++covering_;
  }

  void finish() {
    advance_to(HUGE_VAL);
    hand_over();
  }

 private:
  using End = std::tuple<double, std::int64_t, bool>;

  void advance_to(double frequency_hz) {
    for (; !ends_.empty() && std::get<0>(ends_.top()) <= frequency_hz; ends_.pop()) {
      const auto [high_hz, observation, is_line] = ends_.top();
      step_to(high_hz);
      if (!is_line) --covering_;
      if (is_line && --lines_[observation] == 0) lines_.erase(observation);
    }
    step_to(frequency_hz);
  }

  void step_to(double frequency_hz) {
    const double from_hz = std::exchange(now_hz_, frequency_hz);
    const double share =
        static_cast<double>(lines_.size()) / std::max<double>(covering_, lines_.size());
    if (!(share >= least_occupied_share) || from_hz == frequency_hz) return;
    if (from_hz > band_.high_hz) {
      hand_over();
      band_.low_hz = from_hz;
    }
    band_.high_hz = frequency_hz;
    most_share_ = std::max(most_share_, share);
  }

  void hand_over() {
    if (most_share_ > 0)
      listener_.row(
          {std::floor(band_.low_hz), std::ceil(band_.high_hz), std::exchange(most_share_, 0)});
  }

  const Listener& listener_;
  std::priority_queue<End, std::vector<End>, std::greater<>> ends_;
  std::map<std::int64_t, int> lines_;  // that are open, by observation
  int covering_ = 0;
  double now_hz_ = -HUGE_VAL;
  io::FrequencyRange band_{-HUGE_VAL, -HUGE_VAL};
  double most_share_ = 0;
};

}  // namespace

void list_occupied(const Store& store, const Query& query, const Listener& listener) {
  const Conditions where = conditions_on_targets(query);
  const run::Range band_hz = query.frequency_hz.value_or(run::Range{-HUGE_VAL, HUGE_VAL});
  Values parameters = where.parameters;
  parameters.insert(parameters.end(), {band_hz.low, band_hz.high});
  Database index = open_index(store);
  listener.columns({"low_hz", "high_hz", "share_of_observations"});
  Sweep sweep{listener};
  // A mask or a crowd flags what may be from the sky. A dense comb takes up its whole band.
  index.run(
      fmt::format(
          "WITH chosen AS (SELECT DISTINCT o.number, o.low_hz, o.high_hz FROM limits c"
          "                JOIN observations o ON o.number = c.observation {0})"
          " SELECT low_hz, high_hz, number, 0 FROM chosen UNION ALL"
          " SELECT min(first_hz, last_hz) - reach, max(first_hz, last_hz) + reach, observation, 1"
          " FROM (SELECT *, {1} + max(bandwidth_hz / 2, iif(spacing_hz <= {2},"
          "                           min(lines * spacing_hz / 2, {3}), 0)) AS reach FROM signals)"
          " WHERE is_line AND significance > 2 AND +observation IN (SELECT number FROM chosen)"
          " AND (seen_elsewhere OR flags NOT IN ('', 'masked', 'crowded'))"
          " AND +frequency_hz BETWEEN ? AND ? ORDER BY 1",
          where.sql, returning_hz, tracks::farthest_hop_hz, tracks::surroundings_hz),
      parameters, [&](const Values& row) {
        sweep.add(number_of(row[0]), number_of(row[1]), std::get<std::int64_t>(row[2]),
                  number_of(row[3]) != 0);
      });
  sweep.finish();
}

}  // namespace multibeam::survey
