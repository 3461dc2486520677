// The stages before and after the engine, on both devices.

#include <gmock/gmock.h>

#include <cmath>
#include <future>
#include <latch>
#include <numbers>

#include "io/recordings/frames.h"
#include "kernels/noise.h"
#include "src/voltage/block/condition.h"
#include "src/voltage/block/track_power.h"
#include "tests/support/devices.h"

namespace multibeam::voltage {
namespace {

using kernels::Complex;
using Stages = test::OnBothDevices;

std::vector<Complex> noise(int samples, float rms = 1) {
  std::vector<Complex> values(samples);
  kernels::fill_noise(5, 0, rms, values);
  return values;
}

double mean_power(std::span<const Complex> samples) {
  double sum = 0;
  for (const Complex sample : samples) sum += std::norm(sample);
  return sum / static_cast<double>(samples.size());
}

std::vector<io::Encoding> all_encodings() {
  std::vector<io::Encoding> encodings;
  for (int choice = 0; choice < 3 * 8 * 16; ++choice) {
    const io::SampleType type{static_cast<io::SampleType::Number>(choice / 128),
                              choice / 16 % 8 + 1, (choice & 1) != 0, (choice & 2) != 0};
    if (!type.is_supported()) continue;
    for (const int packed_bits : {0, 1, 2, 4}) {
      if (packed_bits > 0 && type.component_bytes > 1) break;
      encodings.push_back({type, packed_bits, (choice & 4) != 0, (choice & 8) != 0, 3.25F, 0.5F});
    }
  }
  return encodings;
}

TEST_P(Stages, UnpackingGivesWhatTheReadersGive) {
  constexpr int frames = 100;
  std::vector<std::byte> bytes(frames * 6 * 16);
  for (std::size_t at = 0; at < bytes.size(); ++at) {
    bytes[at] = static_cast<std::byte>(kernels::random_word(1, at) >> 56);
  }
  const std::byte* stored = upload(bytes).data();
  const std::span<Complex> out = upload(std::vector<Complex>(frames));
  const auto same = [](float one, float other) {
    return one == other || (std::isnan(one) && std::isnan(other));
  };
  for (const io::Encoding& encoding : all_encodings()) {
    const int bits = encoding.sample_bits();
    const kernels::Packing packing = encoding.packing(3L * bits, 6L * bits);
    std::vector<Complex> expected(frames);
    kernels::unpack(packing, bytes.data(), expected);
    device().unpack(packing, stored, out);
    EXPECT_TRUE(std::ranges::equal(download(out), expected,
                                   [&](Complex one, Complex other) {
                                     return same(one.real(), other.real()) &&
                                            same(one.imag(), other.imag());
                                   }))
        << bits << " bits of kind " << static_cast<int>(encoding.type.number);
  }
}

TEST_P(Stages, BeamsAreTheWeightedSumsOfTheAntennas) {
  constexpr int samples = 150, stride = 192, tiles = stride / kernels::beam_tile_samples;
  const std::vector<float> offsets_hz{-3e5, 0, 2e5};
  const int subbands = static_cast<int>(offsets_hz.size());
  for (const auto& [antennas, beams] : {std::pair{1, 1}, {5, 3}, {64, 64}, {70, 37}}) {
    const std::vector<Complex> in = noise(subbands * antennas * stride);
    const std::vector<Complex> gains = noise(antennas);
    std::vector<kernels::Steer> steers(tiles * beams * antennas);
    for (std::size_t at = 0; at < steers.size(); ++at) {
      steers[at] = {static_cast<float>(kernels::random_share(1, at)),
                    static_cast<float>(1e-6 * kernels::random_share(2, at))};
    }
    const std::span<Complex> out = upload(std::vector<Complex>(beams * subbands * stride));
    std::vector<Complex*> outputs(beams * subbands);
    for (std::size_t row = 1; row < outputs.size(); ++row) outputs[row] = &out[row * stride];
    device().form_beams({upload(in).data(), stride, samples, gains, offsets_hz, steers, outputs});
    const std::vector<Complex> formed = download(out);
    double worst = 0;
    for (int at = 0; at < std::ssize(formed); ++at) {
      const int row = at / stride, sample = at % stride, subband = row % subbands;
      std::complex<double> expected;
      for (int antenna = 0; row > 0 && sample < samples && antenna < antennas; ++antenna) {
        const kernels::Steer steer =
            steers[(sample / kernels::beam_tile_samples * beams + row / subbands) * antennas +
                   antenna];
        const double turns = steer.turns + double{offsets_hz[subband]} * steer.delay_s;
        expected += std::complex<double>{gains[antenna] *
                                         in[(subband * antennas + antenna) * stride + sample]} *
                    std::polar(1.0, -2 * std::numbers::pi * turns);
      }
      worst = std::max(worst, std::abs(std::complex<double>{formed[at]} - expected));
    }
    EXPECT_LT(worst, 1e-5 * std::sqrt(antennas)) << antennas << " antennas, " << beams << " beams";
  }
}

TEST_P(Stages, EveryLongEnoughRunIsAHoleWhereverItLies) {
  for (int begin = 0; begin <= 236; ++begin) {
    for (const int length : {63, 64, 164}) {
      std::vector<Complex> samples = noise(400);
      std::fill_n(samples.begin() + begin, length, 3);
      const std::vector<Hole> holes = frontend::find_holes(device(), upload(samples), 1000, 0, 64);
      ASSERT_EQ(holes.size(), length >= 64 ? 1 : 0) << begin;
      if (holes.empty()) continue;
      EXPECT_EQ(holes[0].begin, 1000 + begin);
      EXPECT_EQ(holes[0].end, 1000 + begin + length);
    }
  }
}

TEST_P(Stages, WildSamplesBecomeZeroAndAreHoles) {
  std::vector<Complex> samples = noise(1000);
  const std::vector<Complex> clean = samples;
  samples[0] = NAN;
  samples[500] = {0, INFINITY};
  samples[510] = 1e8;
  samples[999] = 3e38F;
  const std::span<Complex> held = upload(samples);
  const std::vector<Hole> holes = frontend::find_holes(device(), held, 0, 0, 64);
  ASSERT_EQ(holes.size(), 3);
  EXPECT_EQ(std::tuple(holes[1].begin, holes[1].end, holes[1].bad_samples),
            std::tuple(500, 511, 2));
  samples = clean;
  for (const int at : {0, 500, 510, 999}) samples[at] = 0;
  EXPECT_EQ(download(held), samples);
}

TEST_P(Stages, ConditioningGivesUnitPowerAtAnyScaleAndInHoles) {
  for (const float rms : {1e-30F, 7.0F, 1e30F}) {
    std::vector<Complex> samples = noise(1 << 15, rms);
    samples[20000] = NAN;
    const std::span<Complex> held = upload(samples);
    std::vector<Hole> holes{{.begin = 4096, .end = 8192}};
    condition(device(), std::array{Series{held, 0, &holes, 1}});
    EXPECT_EQ(holes.size(), 2);
    const std::vector<Complex> out = download(held);
    EXPECT_NEAR(mean_power(out), 1, 0.02) << rms;
    EXPECT_NEAR(mean_power(std::span{out}.subspan(4096, 4096)), 1, 0.1) << rms;
    EXPECT_NEAR(out[5].real() / (samples[5].real() / rms), 1, 0.02) << rms;
  }
}

TEST_P(Stages, SilenceBecomesTheSameNoiseOnEveryDevice) {
  const std::span<Complex> held = upload(std::vector<Complex>(4096));
  std::vector<Hole> holes;
  condition(device(), std::array{Series{held, 0, &holes, 5}});
  const auto near = [](Complex one, Complex other) { return std::abs(one - other) < 1e-4; };
  EXPECT_TRUE(std::ranges::equal(download(held), noise(4096), near));
}

TEST_P(Stages, ANoiselessToneHasAllItsPowerOnItsTrack) {
  const engine::BlockShape shape{.samples = 1 << 14, .sample_rate_hz = 1000, .polarizations = 2};
  std::vector<Complex> samples(2 * shape.samples);  // the second polarisation is silent
  for (int at = 0; at < shape.samples; ++at) {
    const double time_s = at / shape.sample_rate_hz - 8;
    samples[at] = std::polar(1.0, 2 * std::numbers::pi * (123.4 * time_s - 1.5 * time_s * time_s));
  }
  const TrackPower power{device(), shape, upload(samples).data()};
  const io::Detection row{.time_s = 8, .frequency_hz = 123.4, .drift_hz_s = -3, .duration_s = 16};
  EXPECT_THAT(power.along(row, 2000),
              testing::AllOf(testing::SizeIs(8), testing::Each(testing::DoubleNear(1000, 0.1))));
}

TEST_P(Stages, ManyQueuesMayPlanTheirTransformsAtOnce) {
  constexpr int queues = 16;
  constexpr int length = 8192;
  const std::span<const Complex> samples = upload(noise(16 * length));
  std::latch ready{queues};
  const auto highest_power = [&] {
    const auto queue = device::open(device().is_cpu() ? std::nullopt : std::optional{0});
    const auto waterfall = queue->make_waterfall(length, std::ssize(samples));
    ready.arrive_and_wait();
    return waterfall->take_even(samples.data());
  };
  std::vector<std::future<float>> results(queues);
  for (auto& result : results) result = std::async(std::launch::async, highest_power);
  for (auto& result : results) {
    const float power = result.get();
    EXPECT_EQ(power,
              device().make_waterfall(length, std::ssize(samples))->take_even(samples.data()));
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Stages, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::voltage
