#pragma once

// One thread makes a fold and all its halvings without storing a bin. A halved bin is the sum of
// two of the level below, so the bins form trees, and the thread walks them depth first.

#include <type_traits>

#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// A window's first folds are numbered in search order.
struct FirstFold {
  int adds;
  int span;

  MULTIBEAM_SHARED static int count_with(int width, int adds) {
    return longest_span(width, adds) - shortest_span(width, adds);
  }
  MULTIBEAM_SHARED static int count(int width) {
    return count_with(width, 3) + count_with(width, 4) + count_with(width, 5);
  }
  __device__ static FirstFold numbered(int width, int number) {
    const int of_three = count_with(width, 3);
    const int of_four = count_with(width, 4);
    if (number < of_three) return {3, longest_span(width, 3) - number};
    if (number < of_three + of_four) return {4, longest_span(width, 4) - (number - of_three)};
    return {5, longest_span(width, 5) - (number - of_three - of_four)};
  }
};

// How far apart the two bins of `level` lie that make one of the next.
__device__ __forceinline__ int partner_distance(int first_bins, int level) {
  return (first_bins >> level) - (first_bins >> (level + 1));
}

__device__ __forceinline__ float joined(float one, float other) { return one + other; }

// Value needs a +, and a joined() that makes a halved bin, perhaps of a wider type with a + of its
// own. Visit is called as visit(level, value) for every bin, with a constant level.
template <int adds, int most_levels, class Value, class Visit>
class FoldWalk {
 public:
  // The window's values are `stride` apart.
  __device__ FoldWalk(const Value* window, int stride, int span, Visit& visit)
      : bins_{fold_bins(span, adds)}, stride_{stride}, visit_{visit} {
#pragma unroll
    for (int part = 0; part < adds; ++part) {
      parts_[part] = window + fold_offset(span, adds, part) * stride;
    }
  }

  __device__ __forceinline__ void run(int levels) {
    for (int level = levels - 1; level >= 0; --level) {
      // Every bin of the last level is a root, and so is the middle one that an odd level leaves.
      const int bins = bins_ >> level;
      const int begin = level == levels - 1 ? 0 : bins / 2;
      const int end = level == levels - 1 ? bins : bins - bins / 2;
      for (int bin = begin; bin < end; ++bin) {
        if (level == 0) {
          small_tree<0>(bin * stride_);
        } else if (level == 1) {
          small_tree<1>(bin * stride_);
        } else {
          tree(level, bin * stride_);
        }
      }
    }
  }

 private:
  static constexpr int unrolled_level = 2;

  using Halved = decltype(joined(Value{}, Value{}));

  template <int level>
  __device__ __forceinline__ auto small_tree(int at) {
    std::conditional_t<level == 0, Value, Halved> sum;
    if constexpr (level == 0) {
      sum = parts_[0][at];
#pragma unroll
      for (int part = 1; part < adds; ++part) sum = sum + parts_[part][at];
    } else {
      const auto one = small_tree<level - 1>(at);
      const auto other = small_tree<level - 1>(at + partner_distance(bins_, level - 1) * stride_);
      if constexpr (level == 1) {
        sum = joined(one, other);
      } else {
        sum = one + other;
      }
    }
    visit_(level, sum);
    return sum;
  }

  // The small trees are counted in binary: a set bit says that a left half is waiting at that
  // level, and a carry adds it to its right half.
  __device__ __forceinline__ void tree(int root_level, int at) {
    Halved waiting[most_levels - unrolled_level];
#pragma unroll 1
    for (int count = 0; count < 1 << (root_level - unrolled_level); ++count) {
      Halved sum = small_tree<unrolled_level>(at);
#pragma unroll
      for (int level = unrolled_level; level < most_levels - 1; ++level) {
        const int distance = partner_distance(bins_, level) * stride_;
        if ((count >> (level - unrolled_level) & 1) == 0) {
          waiting[level - unrolled_level] = sum;
          asm volatile("");  // or the levels would share one store, to an array in memory
          at += distance;
          break;
        }
        sum = waiting[level - unrolled_level] + sum;
        visit_(level + 1, sum);
        at -= distance;
      }
    }
  }

  const Value* parts_[adds];
  int bins_;
  int stride_;
  Visit& visit_;
};

template <int most_levels, class Value, class Visit>
__device__ __forceinline__ void walk_fold(const Value* window, int stride, FirstFold fold,
                                          int levels, Visit visit) {
  if (fold.adds == 3) {
    FoldWalk<3, most_levels, Value, Visit>{window, stride, fold.span, visit}.run(levels);
  } else if (fold.adds == 4) {
    FoldWalk<4, most_levels, Value, Visit>{window, stride, fold.span, visit}.run(levels);
  } else {
    FoldWalk<5, most_levels, Value, Visit>{window, stride, fold.span, visit}.run(levels);
  }
}

}  // namespace multibeam::kernels::gpu
