// The outline, which spares most blocks the search for strong lines.

#include "src/voltage/strong_lines/quiet.h"

#include <gmock/gmock.h>

#include <cmath>
#include <numbers>
#include <numeric>

#include "kernels/cpu/fft.h"
#include "kernels/noise.h"
#include "src/voltage/block/condition.h"
#include "tests/support/devices.h"

namespace multibeam::voltage::strong_lines {
namespace {

using kernels::Outline;
using kernels::Waterfall;

std::vector<Complex> noise(std::int64_t samples, std::uint64_t seed) {
  std::vector<Complex> values(samples);
  kernels::fill_noise(seed, 0, 1, values);
  return values;
}

Outline outline_of_cells(Waterfall& cells) {
  const int length = cells.shape().length, frames = cells.shape().whole_even_frames();
  Outline outline{std::vector<float>(length / Waterfall::mean_bins),
                  std::vector<float>(length / Waterfall::scale_bins), std::vector<float>(frames)};
  for (int frame = 0; frame < frames; ++frame) {
    for (int bin = 0; bin < length; ++bin) {
      const float power = cells.cell(2 + 2 * frame, bin);
      outline.means[bin / Waterfall::mean_bins] +=
          power / static_cast<float>(Waterfall::mean_bins * frames);
      float& highest = outline.highest[bin / Waterfall::scale_bins];
      highest = std::max(highest, power);
      outline.frame_means[frame] += power / static_cast<float>(length);
    }
  }
  return outline;
}

class Quiet : public test::OnBothDevices {
 protected:
  struct Verdict {
    bool quiet, changed;
  };

  Verdict judge(const std::vector<Complex>& samples) {
    const std::span<Complex> held = upload(samples);
    std::vector<Hole> holes;
    condition(device(), std::array{Series{held, 0, &holes, 1}});
    const std::vector<Complex> conditioned = download(held);
    kernels::Array<Complex> on_host{kernels::Device::Place::host};
    Cleaner cleaner{device(), on_host, rules};
    const bool quiet =
        is_quiet(cleaner.outlines(std::array<const Complex*, 1>{held.data()}).at(0), rules);
    cleaner.clean(held, 1);
    return {quiet, download(held) != conditioned};
  }

  // From too faint to matter to plain, `add(samples, strength)` must never be passed as quiet if
  // the cleaner would act on it.
  void expect_safe(double faint, double plain,
                   const std::function<void(std::vector<Complex>&, double)>& add) {
    constexpr int steps = 30;
    for (int step = 0; step <= steps; ++step) {
      std::vector<Complex> samples = noise(rules.samples, step);
      const double strength = faint * std::pow(plain / faint, 1.0 * step / steps);
      add(samples, strength);
      const Verdict verdict = judge(samples);
      EXPECT_FALSE(verdict.quiet && verdict.changed) << strength;
      EXPECT_TRUE(step > 0 || verdict.quiet);
      EXPECT_TRUE(step < steps || verdict.changed);
    }
  }

  const CleanerRules rules{.samples = 1 << 17,
                           .sample_rate_hz = 2048,
                           .frame_samples = 2048,
                           .boxcar_share = 1 / 16.0,
                           .strong_level = 30,
                           .lasting_duty = 0.4};
};

TEST_P(Quiet, AnOutlineSumsUpTheCellsOfEachSeries) {
  for (int length = Waterfall::shortest_outlined_length; length <= 16384; length *= 2) {
    const std::int64_t samples = std::int64_t{43} * length / 2;
    const Complex* all = upload(noise(3 * samples, length)).data();
    const std::array series{all + 2 * samples, all};
    const auto waterfall = device().make_waterfall(length, samples);
    const std::vector<Outline> outlines = waterfall->outlines(series);
    if (outlines.empty() && length > 4096 && !device().is_cpu()) break;  // a small card
    ASSERT_EQ(outlines.size(), series.size());
    for (std::size_t at = 0; at < series.size(); ++at) {
      waterfall->take_even(series[at]);
      const Outline wanted = outline_of_cells(*waterfall);
      const auto near = testing::FloatNear(1e-4F * static_cast<float>(length));
      EXPECT_THAT(outlines[at].means, testing::Pointwise(near, wanted.means));
      EXPECT_THAT(outlines[at].highest, testing::Pointwise(near, wanted.highest));
      EXPECT_THAT(outlines[at].frame_means, testing::Pointwise(near, wanted.frame_means));
      EXPECT_NEAR(outlines[at].mean_magnitude, std::sqrt(std::numbers::pi) / 2, 0.02);
    }
  }
}

TEST_P(Quiet, NoiseIs) {
  for (int seed = 100; seed < 120; ++seed) EXPECT_TRUE(judge(noise(rules.samples, seed)).quiet);
}

TEST_P(Quiet, NoToneThatWouldBeRemovedIs) {
  expect_safe(1, 100, [&](std::vector<Complex>& samples, double level) {
    const double amplitude = std::sqrt(level * Spectrogram::lobe_bins / rules.frame_samples);
    for (double at = 0; Complex & sample : samples) {
      sample += Complex{std::polar(amplitude, at * (0.7 + 1e-7 * at))};
      ++at;
    }
  });
}

TEST_P(Quiet, NoImpulseThatWouldBeRedrawnIs) {
  for (const std::size_t first : {100, 50'000, 51'200}) {
    expect_safe(1.1, 100, [&](std::vector<Complex>& samples, double gain) {
      for (Complex& sample : std::span{samples}.subspan(first, 40))
        sample *= static_cast<float>(gain);
    });
  }
}

TEST_P(Quiet, NoStepInGainThatWouldBeLevelledIs) {
  for (const std::size_t louder : {40'000, 70'000}) {
    expect_safe(1.01, 3, [&](std::vector<Complex>& samples, double gain) {
      for (Complex& sample : std::span{samples}.last(louder)) sample *= static_cast<float>(gain);
    });
  }
}

TEST_P(Quiet, NoBlockWithALullIs) {
  std::vector<Complex> samples = noise(rules.samples, 1);
  for (Complex& sample : std::span{samples}.first(50'000)) sample *= 0.8F;
  EXPECT_FALSE(judge(samples).quiet);
}

TEST_P(Quiet, NoHumpThatWouldBeLevelledIs) {
  using namespace kernels::cpu;
  const auto length = static_cast<int>(rules.samples);
  const Fft inverse{{.length = length, .direction = FftDirection::inverse, .in_place = true}};
  expect_safe(1.01, 1.5, [&](std::vector<Complex>& samples, double gain) {
    for (Complex& bin : std::span{samples}.subspan(30'000, 2500)) bin *= static_cast<float>(gain);
    inverse.run(samples.data(), samples.data());
  });
}

INSTANTIATE_TEST_SUITE_P(Devices, Quiet, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::voltage::strong_lines
