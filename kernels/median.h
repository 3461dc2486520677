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

}  // namespace multibeam::kernels
