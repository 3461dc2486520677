#include "src/simulate/simulate.h"

#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "kernels/noise.h"

namespace multibeam::simulate {
namespace {

using Samples = std::vector<io::Sample>;
constexpr double rate_hz = 1000;
constexpr double turn = 2 * std::numbers::pi;

Scene small_scene(std::vector<Signal> signals) {
  Scene scene{.signals = std::move(signals)};
  scene.info.sample_rate_hz = rate_hz;
  scene.info.samples = 20'000;
  return scene;
}

Samples read_all(io::Recording& recording, io::StreamIndex stream = {}) {
  Samples samples(recording.info().samples);
  recording.read(stream, 0, samples);
  return samples;
}

Samples without_noise(Scene scene, io::StreamIndex stream = {}) {
  Samples samples = read_all(*make_recording(scene), stream);
  scene.signals.clear();
  const Samples noise = read_all(*make_recording(scene), stream);
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] -= noise[i];
  return samples;
}

double mean_power(std::span<const io::Sample> samples) {
  double sum = 0;
  for (const io::Sample sample : samples) sum += std::norm(sample);
  return sum / static_cast<double>(samples.size());
}

double frequency_hz_at(const Samples& samples, std::size_t index) {
  return std::arg(samples[index + 1] * std::conj(samples[index])) / turn * rate_hz;
}

TEST(Noise, HasThePowerAndTheTailOfGaussianNoise) {
  Samples samples(1 << 20);
  kernels::fill_noise(5, 0, 2, samples);
  std::complex<double> sum, lagged, squared;
  int above = 0;
  for (std::size_t i = 1; i < samples.size(); ++i) {
    sum += samples[i];
    lagged += samples[i] * std::conj(samples[i - 1]);
    squared += samples[i] * samples[i];
    above += std::norm(samples[i]) > 4 * 7;
  }
  // Each bound is five standard deviations.
  EXPECT_NEAR(mean_power(samples), 4, 0.02);
  EXPECT_LT(std::abs(sum), 5 * 2 * 1024);
  EXPECT_LT(std::abs(lagged), 5 * 4 * 1024);
  EXPECT_LT(std::abs(squared), 5 * 6 * 1024);
  EXPECT_NEAR(above, std::exp(-7) * (1 << 20), 155);
}

TEST(Simulate, AToneHasTheAskedPowerAndPhase) {
  const Samples tone =
      without_noise(small_scene({{.offset_hz = -123.4, .drift_hz_s = 7.5, .cn0_hz = 9e5}}));
  for (std::size_t i = 0; i < tone.size(); ++i) {
    const double time_s = static_cast<double>(i) / rate_hz;
    const auto expected = std::complex<double>{tone[0]} *
                          std::polar(1.0, turn * time_s * (-123.4 + 7.5 * time_s / 2));
    ASSERT_LT(std::abs(std::complex<double>{tone[i]} - expected), 30 * 3e-5) << i;
  }
  EXPECT_NEAR(mean_power(tone), 900, 0.01);
}

TEST(Simulate, SamplesDoNotDependOnHowReadsAreCut) {
  const auto recording = make_recording(small_scene(
      {{.offset_hz = 100, .drift_hz_s = 1, .cn0_hz = 50, .wander_hz = 4, .wander_s = 2},
       {.shape = Shape::crossing, .offset_hz = 7, .cn0_hz = 50, .time_s = 9, .width_s = 2},
       {.shape = Shape::pulses, .cn0_hz = 500, .time_s = 1, .width_s = 0.3, .period_s = 0.37},
       {.shape = Shape::echo, .cn0_hz = 300, .delay_s = 0.2},
       {.shape = Shape::dc, .amplitude = 3, .start_s = 4}}));
  Samples pieces(recording->info().samples);
  for (std::size_t first = 0, count = 1; first < pieces.size(); first += count, count += 7) {
    recording->read({}, static_cast<std::int64_t>(first),
                    std::span{pieces}.subspan(first, std::min(count, pieces.size() - first)));
  }
  EXPECT_TRUE(pieces == read_all(*recording));
}

TEST(Simulate, ASignalIsOnlyInItsBeamsPolarizationsAndTime) {
  Scene scene = small_scene(
      {{.cn0_hz = 1000, .start_s = 5, .end_s = 10, .beams = {2}, .polarizations = {1}}});
  scene.info.beams.resize(3);
  scene.info.polarizations = 2;
  const Samples chosen = without_noise(scene, {.beam = 2, .polarization = 1});
  EXPECT_NEAR(mean_power(std::span{chosen}.subspan(5000, 5000)), 1, 1e-4);
  EXPECT_NEAR(mean_power(chosen), 0.25, 1e-4);
  EXPECT_EQ(mean_power(without_noise(scene, {.beam = 2, .polarization = 0})), 0);
  EXPECT_EQ(mean_power(without_noise(scene, {.beam = 1, .polarization = 1})), 0);
  EXPECT_FALSE(beam_samples(scene, 0) == beam_samples(scene, 1));
}

TEST(Simulate, EnvelopesHaveTheAskedWidths) {
  const Samples crossing = without_noise(
      small_scene({{.shape = Shape::crossing, .cn0_hz = 1000, .time_s = 8, .width_s = 4}}));
  EXPECT_NEAR(std::norm(crossing[8000]), 1, 1e-4);
  EXPECT_NEAR(std::norm(crossing[10'000]), 0.5, 1e-4);

  Signal pulses{.shape = Shape::pulses, .cn0_hz = 1000, .time_s = 9, .width_s = 0.1, .period_s = 2};
  EXPECT_NEAR(mean_power(without_noise(small_scene({pulses}))), 10 * 0.1 / 20, 6e-4);
  pulses.shape = Shape::triplet;
  const Samples triplet = without_noise(small_scene({pulses}));
  EXPECT_NEAR(mean_power(triplet), 3 * 0.1 / 20, 2e-4);
  for (const int middle : {7000, 9000, 11'000}) EXPECT_NEAR(std::norm(triplet[middle]), 1, 1e-4);
}

TEST(Simulate, WanderStaysWithinItsBoundAndIsTheSameInEveryBeam) {
  Scene scene = small_scene({{.offset_hz = 50, .cn0_hz = 1e7, .wander_hz = 5, .wander_s = 3}});
  scene.info.beams.resize(2);
  const Samples first = without_noise(scene);
  const Samples second = without_noise(scene, {.beam = 1});
  double farthest_hz = 0;
  for (std::size_t i = 0; i + 1 < first.size(); ++i) {
    farthest_hz = std::max(farthest_hz, std::abs(frequency_hz_at(first, i) - 50));
    ASSERT_NEAR(frequency_hz_at(first, i), frequency_hz_at(second, i), 0.01);
  }
  EXPECT_GT(farthest_hz, 3);
  EXPECT_LT(farthest_hz, 5.02);
}

TEST(Simulate, AToneLeavesOneChannelForTheNextAndKeepsTimeAcrossAGap) {
  Scene scene = small_scene({{.offset_hz = 400, .drift_hz_s = 20, .cn0_hz = 1e6}});
  scene.info.center_frequency_hz = {1e6, 1e6 + rate_hz};
  scene.info.segments.push_back({.sample_start = 10'000, .time_s = 30, .frequency_offset_hz = 50});
  const Samples lower = without_noise(scene);
  const Samples upper = without_noise(scene, {.channel = 1});
  EXPECT_NEAR(frequency_hz_at(lower, 2000), 440, 0.02);
  EXPECT_EQ(mean_power(std::span{lower}.subspan(5200)), 0);
  EXPECT_NEAR(frequency_hz_at(upper, 9000), 580 - rate_hz, 0.02);
  EXPECT_NEAR(frequency_hz_at(upper, 11'000), 400 + 31 * 20 - rate_hz - 50, 0.02);
}

TEST(Inject, StrengthFollowsTheNoiseOfTheBackgroundAndNotItsLines) {
  // Noise of power 1 + 8, under a line a thousand times stronger.
  Scene loud = small_scene({{.shape = Shape::echo, .cn0_hz = 8 * rate_hz, .delay_s = 3},
                            {.offset_hz = 200, .cn0_hz = 9e6}});
  loud.info.samples = 200'000;
  Samples tone = read_all(*inject(make_recording(loud), {{.offset_hz = 204, .cn0_hz = 100}}, 1));
  const Samples background = read_all(*make_recording(loud));
  for (std::size_t i = 0; i < tone.size(); ++i) tone[i] -= background[i];
  EXPECT_NEAR(mean_power(tone), 9 * 100 / rate_hz, 0.1);
}

}  // namespace
}  // namespace multibeam::simulate
