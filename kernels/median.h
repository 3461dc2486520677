#pragma once

#include <algorithm>
#include <cstddef>
#include <ranges>

namespace multibeam::kernels {

// The value that has `share` of the others below it, which is under 1. It reorders `values`, which
// is not empty.
auto quantile_of(std::ranges::random_access_range auto&& values, double share) {
  const auto count = static_cast<double>(std::ranges::size(values));
  const auto place = std::ranges::begin(values) + static_cast<std::ptrdiff_t>(share * count);
  std::ranges::nth_element(values, place);
  return *place;
}

// The middle value, or the upper of the two.
auto median_of(std::ranges::random_access_range auto&& values) { return quantile_of(values, 0.5); }

// The same for nine values, with no branch.
inline float median_of_nine(const float* values) {
  const auto middle = [](float a, float b, float c) {
    return std::max(std::min(a, b), std::min(std::max(a, b), c));
  };
  const auto lowest = [&](int at) {
    return std::min(std::min(values[at], values[at + 1]), values[at + 2]);
  };
  const auto highest = [&](int at) {
    return std::max(std::max(values[at], values[at + 1]), values[at + 2]);
  };
  const auto between = [&](int at) { return middle(values[at], values[at + 1], values[at + 2]); };
  return middle(std::max(std::max(lowest(0), lowest(3)), lowest(6)),
                middle(between(0), between(3), between(6)),
                std::min(std::min(highest(0), highest(3)), highest(6)));
}

}  // namespace multibeam::kernels
