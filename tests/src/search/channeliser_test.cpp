#include "src/search/channeliser.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/noise.h"
#include "src/search/layout/subbands.h"
#include "tests/support/engines.h"
#include "tests/support/properties.h"

namespace multibeam::search {
namespace {

using kernels::Complex;
using kernels::FilterBank;

std::complex<double> turn(double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); }

class ChanneliserTest : public test::OnEveryEngine {
 protected:
  static std::vector<std::vector<Complex>> cut(const FilterBank& bank,
                                               const std::vector<Complex>& input, int samples,
                                               const std::vector<int>& subbands) {
    std::vector outputs(subbands.size(), std::vector<Complex>(samples));
    std::vector<Complex*> targets;
    targets.reserve(outputs.size());
    for (std::vector<Complex>& output : outputs) targets.push_back(output.data());
    const auto channeliser =
        GetParam() == "cpu" ? make_cpu_channeliser(bank) : make_gpu_channeliser(bank, 0);
    channeliser->run(input, samples, subbands, targets);
    return outputs;
  }
};

TEST_P(ChanneliserTest, EqualsMixingFilteringAndDecimating) {
  constexpr int samples = 45;  // a whole tile and an uneven rest
  for (const int branches : {4, 28, 336}) {
    const FilterBank bank{branches};
    std::vector<Complex> input(bank.input_samples(samples));
    kernels::fill_noise(7, 0, 1, input);
    const std::vector subbands{-branches / 2, -1, 0, 1, branches / 2 - 1, branches / 2};
    const auto outputs = cut(bank, input, samples, subbands);
    for (std::size_t index = 0; index < subbands.size(); ++index) {
      for (const int sample : {0, 1, 2, 3, 31, 32, 44}) {
        std::complex<double> expected;
        for (int tap = 0; tap < std::ssize(bank.taps()); ++tap) {
          const int at = sample * bank.decimation() + tap;
          expected += double{bank.taps()[tap]} * std::complex<double>{input[at]} *
                      turn(-1.0 * subbands[index] * at / branches);
        }
        // A few float32 roundings of values below 1.
        EXPECT_LT(std::abs(std::complex<double>{outputs[index][sample]} - expected), 2e-6)
            << branches << " branches, subband " << subbands[index] << ", sample " << sample;
      }
    }
  }
}

TEST_P(ChanneliserTest, IsFlatWithin1DbAndHasImages85DbDown) {
  const FilterBank bank{16};
  std::vector<int> subbands(16);
  std::iota(subbands.begin(), subbands.end(), -8);
  std::vector<Complex> input(bank.input_samples(1));
  for (int step = 0; step <= 100; ++step) {
    const double frequency = step / 100.0 / bank.branches();
    for (int at = 0; at < std::ssize(input); ++at) input[at] = turn(frequency * at);
    const auto outputs = cut(bank, input, 1, subbands);
    for (std::size_t index = 0; index < subbands.size(); ++index) {
      const double away =
          std::abs(frequency - 1.0 * subbands[index] / bank.branches()) * bank.decimation();
      const double gain_db = 20 * std::log10(std::abs(outputs[index][0]));
      if (away <= FilterBank::flat_share) {
        EXPECT_NEAR(gain_db, 0, 1) << away;
      } else if (away >= 1 - FilterBank::flat_share) {
        EXPECT_LT(gain_db, -85) << away;
      }
    }
  }
}

INSTANTIATE_TEST_SUITE_P(Engines, ChanneliserTest, testing::Values("cpu", "gpu"),
                         test::engine_name);

TEST(Subbands, OwnEveryFrequencyOnceAndInTheirFlatPart) {
  test::expect_property([] {
    const auto share = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 1'000'000)) / 1e6; };
    const io::RecordingInfo info{.sample_rate_hz = std::pow(10, 3 + 6 * share()),
                                 .real_valued = *rc::gen::arbitrary<bool>()};
    const Subbands subbands{info, 9765.625, std::int64_t{1} << 40};
    const Range band = subbands.band_hz();
    RC_ASSERT(subbands.owned_hz(0).low == band.low);
    RC_ASSERT(subbands.owned_hz(subbands.count() - 1).high == band.high);

    const double frequency_hz = band.low + (band.high - band.low) * share();
    const int owner = subbands.owner_of(frequency_hz);
    const Range owned = subbands.owned_hz(owner);
    const double rounding_hz = 1e-12 * info.sample_rate_hz;
    RC_ASSERT(owned.low - rounding_hz <= frequency_hz && frequency_hz < owned.high + rounding_hz);
    RC_ASSERT(owner == 0 || subbands.owned_hz(owner - 1).high == owned.low);
    if (!subbands.cut()) return;
    RC_ASSERT(std::abs(std::log(subbands.sample_rate_hz() / 9765.625)) < 0.35);
    RC_ASSERT(std::abs(frequency_hz - subbands.center_hz(owner)) <=
              FilterBank::owned_share * subbands.sample_rate_hz() + rounding_hz);
  });
}

}  // namespace
}  // namespace multibeam::search
