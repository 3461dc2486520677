#include "kernels/cpu/window_loops.h"

#include <algorithm>

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/window_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

// Returns each lane's mean, and shows each spectrum to `visit` on the way.
template <class Visit>
HWY_INLINE Floats window_mean(const PowerArray& window, const Visit& visit) {
  constexpr int run_spectra = 256;  // restarting the sum keeps its precision
  const std::size_t pitch = window.pitch;
  const float* row = window.values;
  Floats total = hn::Zero(wide);
  for (int spectrum = 0; spectrum < window.spectra;) {
    Floats run = hn::Zero(wide);
    for (const int end = std::min(spectrum + run_spectra, window.spectra); spectrum < end;
         ++spectrum, row += pitch) {
      hwy::Prefetch(row + prefetch_distance);
      const Floats value = hn::LoadU(wide, row);
      run = hn::Add(run, value);
      visit(spectrum, value);
    }
    total = hn::Add(total, run);
  }
  return hn::Mul(total, hn::Set(wide, 1.0F / window.spectra));
}

LaneSet screen_triplets(const PowerArray& window, float threshold) {
  Floats first = hn::Zero(wide);
  Floats second = first;
  Floats third = first;
  const Floats mean = window_mean(window, [&](int /*spectrum*/, Floats value) HWY_ATTR {
    third = hn::Max(third, hn::Min(second, value));
    second = hn::Max(second, hn::Min(first, value));
    first = hn::Max(first, value);
  });
  return lane_set(hn::Gt(third, hn::Mul(mean, hn::Set(wide, threshold * screen_margin))));
}

// Calls body(index, keep) on each vector of `count` floats. `keep` zeroes what lies past the end.
template <int unit, class Body>
HWY_INLINE void for_each_padded_vector(int count, const Body& body) {
  int index = 0;
  for (; index + lanes <= count; index += lanes) {
    body(index, [](Floats value) HWY_ATTR { return value; });
  }
  if (unit != lanes && index < count) {
    const auto inside = hn::FirstN(wide, count - index);
    body(index, [&](Floats value) HWY_ATTR { return hn::IfThenElseZero(inside, value); });
  }
}

// One fold and its halvings; calls found(halvings, highest sums). A point is `unit` floats: a whole
// vector with a bin in each lane, or one float, with the vectors running along time. The first
// fold is never stored: its two halves are summed side by side and added at once.
template <int adds, int unit, class Found>
HWY_INLINE void fold(const float* points, int span, int levels, float* HWY_RESTRICT folded,
                     const Found& found) {
  const float* second = points + fold_offset(span, adds, 1) * unit;
  const float* third = points + fold_offset(span, adds, 2) * unit;
  const float* fourth = adds > 3 ? points + fold_offset(span, adds, 3) * unit : nullptr;
  const float* fifth = adds > 4 ? points + fold_offset(span, adds, 4) * unit : nullptr;
  const auto sum_at = [=](int index) HWY_ATTR {
    Floats sum = hn::Add(hn::LoadU(wide, points + index), hn::LoadU(wide, second + index));
    sum = hn::Add(sum, hn::LoadU(wide, third + index));
    if constexpr (adds > 3) sum = hn::Add(sum, hn::LoadU(wide, fourth + index));
    if constexpr (adds > 4) sum = hn::Add(sum, hn::LoadU(wide, fifth + index));
    return sum;
  };

  int bins = fold_bins(span, adds);
  int upper = (bins - bins / 2) * unit;
  // The bin in the middle of an odd fold has no partner.
  Floats max = hn::IfThenElseZero(hn::FirstN(wide, unit), sum_at(bins / 2 * unit));
  Floats next_max = hn::Zero(wide);
  bins /= 2;
  for_each_padded_vector<unit>(bins * unit, [&](int index, const auto& keep) HWY_ATTR {
    const Floats low = keep(sum_at(index));
    const Floats high = keep(sum_at(upper + index));
    const Floats both = hn::Add(low, high);
    hn::Store(both, wide, folded + index);
    max = hn::Max(max, hn::Max(low, high));
    next_max = hn::Max(next_max, both);
  });
  found(0, max);
  for (int halvings = 1; halvings < levels; ++halvings) {
    found(halvings, next_max);
    if (halvings + 1 == levels) break;
    upper = (bins - bins / 2) * unit;
    bins /= 2;
    next_max = hn::Zero(wide);
    for_each_padded_vector<unit>(bins * unit, [&](int index, const auto& keep) HWY_ATTR {
      const Floats both =
          keep(hn::Add(hn::Load(wide, folded + index), hn::LoadU(wide, folded + upper + index)));
      hn::Store(both, wide, folded + index);
      next_max = hn::Max(next_max, both);
    });
  }
}

// The highest mean of a window at which one of these folds would still reach `score`.
template <int adds>
HWY_INLINE Floats highest_passing_mean(const float* points, int width, const PulseRule& rule,
                                       const float* limits, float score, float* scratch) {
  Floats highest = hn::Zero(wide);
  const int shortest = shortest_span(width, adds);
  for (int span = longest_span(width, adds); span > shortest; --span) {
    const float* limit = limits + fold_limit_index(rule, adds, fold_bins(span, adds), 0);
    fold<adds, lanes>(points, span, rule.levels, scratch, [&](int halvings, Floats max) HWY_ATTR {
      const float needed = (1 + score * (limit[halvings] - 1)) * (adds << halvings);
      highest = hn::Max(highest, hn::Mul(max, hn::Set(wide, 1 / needed)));
    });
  }
  return highest;
}

LaneSet screen_pulses(const PowerArray& window, const PulseRule& rule, const float* limits,
                      float score, float* scratch) {
  const int width = window.spectra;
  float* points = scratch;
  float* folded = scratch + width * lanes;
  const Floats mean = window_mean(window, [&](int spectrum, Floats value) HWY_ATTR {
    hn::Store(value, wide, points + spectrum * lanes);
  });
  Floats highest = highest_passing_mean<3>(points, width, rule, limits, score, folded);
  highest = hn::Max(highest, highest_passing_mean<4>(points, width, rule, limits, score, folded));
  highest = hn::Max(highest, highest_passing_mean<5>(points, width, rule, limits, score, folded));
  return lane_set(hn::Gt(highest, hn::Mul(mean, hn::Set(wide, screen_margin))));
}

void fold_maxima(const float* points, int first_adds, int span, int levels, float* scratch,
                 float* maxima) {
  const auto found = [&](int halvings, Floats max) HWY_ATTR { maxima[halvings] = max_of(max); };
  if (first_adds == 3) {
    fold<3, 1>(points, span, levels, scratch, found);
  } else if (first_adds == 4) {
    fold<4, 1>(points, span, levels, scratch, found);
  } else {
    fold<5, 1>(points, span, levels, scratch, found);
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(screen_triplets);
HWY_EXPORT(screen_pulses);
HWY_EXPORT(fold_maxima);

LaneSet screen_triplets(const PowerArray& window, float threshold) {
  return HWY_DYNAMIC_DISPATCH(screen_triplets)(window, threshold);
}

LaneSet screen_pulses(const PowerArray& window, const PulseRule& rule, const float* limits,
                      float score, float* scratch) {
  return HWY_DYNAMIC_DISPATCH(screen_pulses)(window, rule, limits, score, scratch);
}

void fold_maxima(const float* points, int first_adds, int span, int levels, float* scratch,
                 float* maxima) {
  HWY_DYNAMIC_DISPATCH(fold_maxima)(points, first_adds, span, levels, scratch, maxima);
}

}  // namespace multibeam::kernels::cpu
#endif
