#include "kernels/median.h"

#include <gtest/gtest.h>

#include <array>

namespace multibeam::kernels {
namespace {

// What only compares is right for all values if it is right for zeros and ones.
TEST(Median, OfNineIsTheMiddleValue) {
  for (unsigned bits = 0; bits < 512; ++bits) {
    std::array<float, 9> values{};
    for (unsigned at = 0; at < values.size(); ++at) values[at] = static_cast<float>(bits >> at & 1);
    const float median = median_of_nine(values.data());
    ASSERT_EQ(median, median_of(values)) << bits;
  }
}

}  // namespace
}  // namespace multibeam::kernels
