#include <gtest/gtest.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/noise.h"
#include "tests/support/devices.h"

namespace multibeam::kernels {
namespace {

std::complex<double> turn(double turns) { return std::polar(1.0, 2 * std::numbers::pi * turns); }

class ChanneliserTest : public test::OnBothDevices {
 protected:
  std::vector<std::vector<Complex>> cut(const FilterBank& bank, const std::vector<Complex>& input,
                                        int samples, const std::vector<int>& subbands) {
    std::vector outputs(subbands.size(), std::vector<Complex>(samples));
    std::vector<Complex*> targets;
    targets.reserve(outputs.size());
    for (const auto& output : outputs) targets.push_back(upload(output).data());
    const auto channeliser = device().make_channeliser(bank);
    channeliser->run(upload(input), samples, subbands, targets);
    for (std::size_t index = 0; index < targets.size(); ++index) {
      outputs[index] = download(std::span(targets[index], samples));
    }
    return outputs;
  }
};

TEST_P(ChanneliserTest, EqualsMixingFilteringAndDecimating) {
  constexpr int samples = 45;  // a whole tile and an uneven rest
  for (const int branches : {4, 28, 336}) {
    const FilterBank bank{branches};
    std::vector<Complex> input(bank.input_samples(samples));
    fill_noise(7, 0, 1, input);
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

INSTANTIATE_TEST_SUITE_P(Devices, ChanneliserTest, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::kernels
