#include "kernels/cpu/fft.h"

#include <gtest/gtest.h>

#include <cstdlib>
#include <fstream>
#include <numbers>

#include "tests/support/paths.h"

namespace multibeam::kernels::cpu {
namespace {

// Each transform of the batch has a tone in a bin of its own.
void expect_tones_in_their_bins(const FftShape& shape) {
  const double sign = shape.direction == FftDirection::forward ? 1 : -1;
  Buffer<Complex> in(shape.length * shape.batch);
  Buffer<Complex> other(in.size());
  Buffer<Complex>& out = shape.in_place ? in : other;
  for (int index = 0; index < std::ssize(in); ++index) {
    const int bin = 1 + index / shape.length;
    in[index] = std::polar(1.0, sign * 2 * std::numbers::pi * bin * index / shape.length);
  }
  Fft{shape}.run(in.data(), out.data());
  for (int index = 0; index < std::ssize(out); ++index) {
    const bool holds_tone = index % shape.length == 1 + index / shape.length;
    ASSERT_NEAR(std::abs(out[index]), holds_tone ? shape.length : 0, 1e-4) << index;
  }
}

// Points the user's cache at a folder while it lives.
class CacheAt {
 public:
  explicit CacheAt(const std::filesystem::path& folder) {
    if (const char* earlier = std::getenv(variable)) earlier_ = earlier;
    ::setenv(variable, folder.c_str(), 1);
  }
  CacheAt(const CacheAt&) = delete;
  CacheAt& operator=(const CacheAt&) = delete;
  ~CacheAt() { ::setenv(variable, earlier_.c_str(), 1); }

 private:
  static constexpr const char* variable = "XDG_CACHE_HOME";
  std::string earlier_;
};

TEST(Fft, RunsEitherWayInBatchesAndInPlace) {
  expect_tones_in_their_bins({.length = 8, .batch = 3});
  expect_tones_in_their_bins({.length = 60, .direction = FftDirection::inverse});
  expect_tones_in_their_bins({.length = 64, .batch = 2, .in_place = true});
}

TEST(Fft, RefusesArraysThatDifferFromThePlan) {
  Buffer<Complex> values{32};
  const Fft fft{{.length = 8}};
  EXPECT_THROW(fft.run(values.data(), values.data()), std::invalid_argument);
  EXPECT_THROW(fft.run(values.data(), &values[9]), std::invalid_argument);
}

TEST(Fft, ReplacesDamagedWisdom) {
  const test::ScratchDir scratch;
  const CacheAt cache{scratch.path()};
  const auto wisdom = scratch / "multibeam" / (fftw_version() + ".wisdom");
  create_directories(wisdom.parent_path());
  std::ofstream{wisdom} << "(damaged";
  expect_tones_in_their_bins({.length = 24, .effort = FftEffort::measure});
  std::string first_word;
  std::ifstream{wisdom} >> first_word;
  EXPECT_TRUE(first_word.starts_with("(fftw-")) << first_word;
}

TEST(Fft, MeasuresWithoutACache) {
  const test::ScratchDir scratch;
  std::ofstream{scratch / "file"} << "not a folder";
  const CacheAt cache{scratch / "file"};
  expect_tones_in_their_bins({.length = 40, .effort = FftEffort::measure});
}

}  // namespace
}  // namespace multibeam::kernels::cpu
