#pragma once

#include <algorithm>
#include <ranges>

namespace multibeam::kernels {

// The middle value, or the upper of the two. It reorders `values`, which is not empty.
auto median_of(std::ranges::random_access_range auto&& values) {
  const auto middle = std::ranges::begin(values) + std::ranges::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace multibeam::kernels
