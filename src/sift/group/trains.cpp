// A train's pulses give folds at several times and periods. If they keep their phase, they are also
// a comb of faint tones.
#include <algorithm>
#include <cmath>
#include <map>

#include "src/sift/group/steps.h"
#include "src/tracks/sameness.h"

namespace multibeam::sift {
namespace {

double mean_cn0_hz(const Trace& row) {
  return row.is_periodic() ? row.excess / row.period_s : row.excess * row.bin_hz;
}

bool is_fold(const Trace& row) { return row.is_periodic() && row.extent() == io::Extent::sum; }

// A tone can give a fold, if it crosses its bin. One that holds under half of its power cannot.
bool outshines(const Trace& fold, const Trace& other) {
  return !other.is_carrier() || mean_cn0_hz(other) < tracks::beam_edge_share * mean_cn0_hz(fold);
}

// A drift that the fold's wide bin cannot show may carry the train into the next one.
void find_like_folds(const Signals& signals, std::uint32_t root,
                     std::vector<std::array<std::uint32_t, 2>>& pairs) {
  const Trace& fold = signals[root];
  tracks::Corridor ahead = corridor_of(fold, tracks::longest_gap_durations * fold.duration_s);
  ahead.half_width_hz += fold.bin_hz;
  signals.search(root, ahead, [&](std::uint32_t position) {
    const Trace& other = signals[position];
    if (other.pointing == fold.pointing && other.is_periodic() && signals.is_root(position) &&
        std::abs(other.frequency_hz - fold.frequency_at(other.time_s)) <=
            fold.half_width_hz() + other.bin_hz &&
        tracks::periods_agree(fold, other)) {
      pairs.push_back({root, position});
    }
  });
}

// A fold at a multiple or a fraction of the period may be luckier, but is less often found.
void put_usual_period_first(const Signals& signals, std::vector<std::uint32_t>& folds) {
  const auto period_of = [&](std::uint32_t row) { return signals[row].period_s; };
  const double shortest_s = period_of(std::ranges::min(folds, {}, period_of));
  const auto multiple_of = [&](std::uint32_t row) {
    return std::lround(period_of(row) / shortest_s);
  };
  std::map<long, int> counts;
  for (const std::uint32_t row : folds) ++counts[multiple_of(row)];
  std::ranges::stable_sort(folds, {}, [&](std::uint32_t row) {
    return std::pair{-counts[multiple_of(row)], -signals[row].snr()};
  });
}

// A tooth keeps within a bin of the train whenever that is seen.
void join_teeth_of_train(Signals& signals, const std::vector<std::uint32_t>& folds) {
  const Trace& best = signals[folds.front()];
  std::vector<std::uint32_t> teeth;
  signals.search(folds.front(), corridor_of(best), [&](std::uint32_t position) {
    const Trace& tooth = signals[position];
    const auto keeps_to = [&](std::uint32_t each) {
      const Trace& fold = signals[each];
      return !fold.overlaps(tooth) ||
             (std::abs(tooth.frequency_at(fold.time_s) - fold.frequency_hz) <= fold.bin_hz &&
              std::abs(tooth.drift_hz_s - fold.drift_hz_s) * fold.duration_s <= 2 * fold.bin_hz);
    };
    if (tooth.pointing == best.pointing && tooth.is_carrier() && tooth.overlaps(best) &&
        outshines(best, signals[signals.head(position)]) && std::ranges::all_of(folds, keeps_to)) {
      teeth.push_back(position);
    }
  });
  for (const std::uint32_t tooth : teeth) signals.join(folds.front(), tooth);
}

// The widest step that every tooth lies on; 0 if there is none.
double common_step_hz(const std::vector<double>& teeth_hz, const Trace& tooth) {
  const double gap_hz = teeth_hz[1] - teeth_hz[0];
  for (int steps = 1; gap_hz / steps > tooth.bin_hz / 2; ++steps) {
    const double span_hz = teeth_hz.back() - teeth_hz[0];
    const double step_hz = span_hz / std::round(span_hz * steps / gap_hz);
    const auto is_on_a_step = [&](double tooth_hz) {
      return std::abs(std::remainder(tooth_hz - teeth_hz[0], step_hz)) * tooth.duration_s < 1;
    };
    if (std::ranges::all_of(teeth_hz, is_on_a_step)) return step_hz;
  }
  return 0;
}

// A train too faint for any fold may still show the follow-up a few of its teeth.
void join_bare_teeth(Signals& signals, std::uint32_t head) {
  const Trace& first = signals[head];
  tracks::Corridor band = corridor_of(first);
  band.half_width_hz = 2 * tracks::swing_bins * first.bin_hz;
  std::vector<std::uint32_t> teeth;
  std::vector<double> teeth_hz;
  signals.search(head, band, [&](std::uint32_t position) {
    const Trace& tooth = signals[position];
    if (tooth.pointing != first.pointing || tooth.coherent_gain == 1 ||
        !signals.is_head(position) ||
        std::abs(tooth.drift_hz_s - first.drift_hz_s) * first.duration_s > first.bin_hz / 4) {
      return;
    }
    teeth.push_back(position);
    teeth_hz.push_back(tooth.frequency_at(first.time_s));
  });
  if (std::ssize(teeth) < tracks::fewest_in_a_tangle) return;
  std::ranges::sort(teeth_hz);
  const double step_hz = common_step_hz(teeth_hz, first);
  if (step_hz == 0) return;
  for (const std::uint32_t tooth : teeth) signals.join(head, tooth);
  Findings& found = signals.note(head);
  found.lines = std::ssize(teeth);
  found.spacing_hz = step_hz;
  found.period_s = 1 / step_hz;
}

}  // namespace

void join_trains(Signals& signals) {
  std::vector<std::uint32_t> periodic;
  std::ranges::copy_if(signals.by_rank(), std::back_inserter(periodic),
                       [&](std::uint32_t row) { return signals[row].is_periodic(); });
  std::vector<std::array<std::uint32_t, 2>> pairs;
  for (const std::uint32_t row : periodic) {
    if (signals.is_root(row)) find_like_folds(signals, row, pairs);
  }
  for (const auto& [one, other] : pairs) signals.join(one, other);

  std::map<std::uint32_t, std::vector<std::uint32_t>> folds;  // by the rank of their head
  for (const std::uint32_t row : periodic) {
    const Trace& cause = signals[signals.cause(row).signal];
    const Trace& head = signals[signals.head(row)];
    if (is_fold(signals[row]) && outshines(signals[row], head) &&
        (cause.is_periodic() || cause.is_carrier()))
      folds[head.rank].push_back(row);
  }
  for (auto& [rank, some] : folds) {
    put_usual_period_first(signals, some);
    join_teeth_of_train(signals, some);
    signals.note(signals.by_rank()[rank]).best_fold = some.front();
  }
  for (const std::uint32_t head : signals.by_rank()) {
    if (signals.is_head(head) && signals[head].coherent_gain > 1 &&
        signals.findings(head).best_fold == none)
      join_bare_teeth(signals, head);
  }
}

}  // namespace multibeam::sift
