#include "kernels/cpu/fft.h"

#include <gtest/gtest.h>
#include <hwy/targets.h>

#include <numbers>
#include <vector>

#include "kernels/noise.h"

namespace multibeam::kernels::cpu {
namespace {

// Against the definition in float64, at up to 24 bins of each transform. A float32 FFT strays by a
// few roundings of a bin's usual size, and three of them in a row by a few more.
void expect_the_definition(const FftShape& shape) {
  const int length = shape.length;
  const double sign = shape.direction == FftDirection::forward ? -1 : 1;
  std::vector<std::complex<double>> roots(length);
  for (int n = 0; n < length; ++n) {
    roots[n] = std::polar(1.0, sign * 2 * std::numbers::pi * n / length);
  }
  std::vector<Complex> in(static_cast<std::size_t>(length) * shape.batch);
  fill_noise(length, 0, 1, in);
  std::vector<Complex> out = in;
  Fft{shape}.run(shape.in_place ? out.data() : in.data(), out.data());
  for (std::size_t start = 0; start < in.size(); start += length) {
    for (std::int64_t bin = length - 1; bin >= 0; bin -= length / 24 | 1) {
      std::complex<double> sum;
      for (int n = 0; n < length; ++n) {
        sum += std::complex<double>{in[start + n]} * roots[bin * n % length];
      }
      ASSERT_LT(std::abs(std::complex<double>{out[start + bin]} - sum), 2e-6 * std::sqrt(length))
          << "bin " << bin << " of " << length;
    }
  }
}

TEST(Fft, MatchesTheDefinitionAtAnyLengthOnEveryVectorTarget) {
  // Highway gives better targets lower bits.
  for (const long long without : {0LL, HWY_AVX2 - 1, HWY_SSE4 - 1, HWY_EMU128 - 1}) {
    SCOPED_TRACE(without);
    hwy::DisableTargets(without);
    for (int length = 1; length <= 100; ++length) expect_the_definition({.length = length});
    for (const int length : {128, 256, 336, 400, 512, 1009, 2048, 6720, 8192, 9375, 32768}) {
      expect_the_definition({.length = length});
    }
  }
  hwy::DisableTargets(0);
}

TEST(Fft, RunsEitherWayInBatchesAndInPlace) {
  for (const int length : {8, 22, 60, 1024}) {
    expect_the_definition({.length = length, .batch = 3, .direction = FftDirection::inverse});
    expect_the_definition({.length = length, .batch = 2, .in_place = true});
  }
}

TEST(Fft, RefusesAnEmptyShapeAndArraysThatDifferFromThePlan) {
  Buffer<Complex> values{8};
  EXPECT_THROW(Fft{{.length = 0}}, std::invalid_argument);
  EXPECT_THROW(Fft{{.length = 8}}.run(values.data(), values.data()), std::invalid_argument);
}

}  // namespace
}  // namespace multibeam::kernels::cpu
