#include "src/voltage/layout/layout.h"

#include <gmock/gmock.h>

#include <cmath>

#include "io/error.h"
#include "io/settings/presets.h"
#include "tests/support/properties.h"

namespace multibeam::voltage {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

io::RecordingInfo recording(double sample_rate_hz, std::int64_t samples) {
  return {.sample_rate_hz = sample_rate_hz,
          .center_frequency_hz = {0},
          .beams = {{}},
          .samples = samples};
}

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
              kernels::FilterBank::owned_share * subbands.sample_rate_hz() + rounding_hz);
  });
}

TEST(Layout, BlocksCoverEverySampleOnce) {
  test::expect_property([] {
    const auto share = [] { return *rc::gen::resize(100, rc::gen::inRange(0, 1000)) / 1e3; };
    io::RecordingInfo info =
        recording(std::pow(10, 1 + 6 * share()), std::llround(64 * std::pow(10, 6 * share())));
    if (*rc::gen::arbitrary<bool>()) {
      info.beam_width_deg = 0.05;
      info.slew_deg_s = 0.02 * share();
    }
    const Layout layout = lay_out(info, io::preset("quick"));
    const int decimation = layout.subbands.decimation();
    const std::int64_t samples = (info.samples + decimation - 1) / decimation;
    std::int64_t covered = 0;
    for (const Window& window : layout.windows) {
      const std::int64_t end = window.start + layout.plan_inputs[window.plan].shape.samples;
      RC_ASSERT(window.owned_begin == covered);
      RC_ASSERT(0 <= window.start && window.start <= window.owned_begin);
      RC_ASSERT(window.owned_begin < window.owned_end && window.owned_end <= end && end <= samples);
      covered = window.owned_end;
    }
    RC_ASSERT(covered == samples);
  });
}

TEST(Layout, BlocksOfAScanOverlapByACrossing) {
  io::RecordingInfo info = recording(9765.625, 3 << 20);
  info.beam_width_deg = 0.05;
  info.slew_deg_s = 0.004;  // 12.5 s, which rounds up to 4 chunks of 32768 samples
  const Layout layout = lay_out(info, io::preset("quick"));
  EXPECT_EQ(layout.windows[1].start, (1 << 20) - 4 * 32768);
  EXPECT_EQ(layout.windows[1].owned_begin, (1 << 20) - 2 * 32768);
}

TEST(Layout, SlowRecordingsGetShorterLengthsUnlessTheUserChoseThem) {
  io::Settings settings = io::preset("quick");
  const PlanInputs scaled = lay_out(recording(1000, 1 << 22), settings).plan_inputs.front();
  EXPECT_EQ(scaled.shape.samples, 131072);
  EXPECT_EQ(scaled.settings.fft_lengths.back(), 2048);

  settings.fft_lengths = {16384};
  const PlanInputs chosen = lay_out(recording(1000, 1 << 22), settings).plan_inputs.front();
  EXPECT_EQ(chosen.settings.fft_lengths, settings.fft_lengths);
  EXPECT_DOUBLE_EQ(chosen.settings.drift_ranges.front().limit_hz_s, 1000 / (8 * 16.384));
}

TEST(Layout, ARecordingThatIsTooShortIsToldTheLeastLength) {
  EXPECT_THAT([] { lay_out(recording(1e6, 63), io::preset("quick")); },
              ThrowsMessage<io::InputError>(HasSubstr("at least 64")));
  for (const char* preset : {"quick", "full", "deep"}) {
    EXPECT_EQ(lay_out(recording(1e6, 64), io::preset(preset)).windows.size(), 1) << preset;
  }
}

TEST(Timeline, ShortGapsAreBridgedButRetunesAndLongGapsAreNot) {
  io::RecordingInfo info = recording(100, 4000);
  info.segments = {{0, 0, 0}, {1000, 11, 0}, {2000, 21, 5}, {3000, 500, 5}};
  const std::vector<Stretch> stretches = source::stretches_of(info, 25);
  ASSERT_EQ(stretches.size(), 3);
  EXPECT_EQ(stretches[0].samples, 2100);
  EXPECT_EQ(stretches[0].runs[1].position, 1100);
  EXPECT_EQ(stretches[1].frequency_offset_hz, 5);
  EXPECT_EQ(stretches[2].time_s, 500);
}

TEST(Layout, AScanIsOneBlockAndFastDriftsWidenItsSubbands) {
  io::RecordingInfo info{.sample_rate_hz = 2.4e6, .center_frequency_hz = {8e9}, .beams = {{}}};
  io::Settings settings = io::preset("quick");
  const auto inputs_for = [&](double duration_s) {
    info.samples = std::llround(duration_s * info.sample_rate_hz);
    return lay_out(info, settings).plan_inputs.front();
  };
  const auto block_s = [](const PlanInputs& inputs) {
    return static_cast<double>(inputs.shape.samples) / inputs.shape.sample_rate_hz;
  };
  EXPECT_NEAR(block_s(inputs_for(300)), 300, 3.4);
  EXPECT_NEAR(block_s(inputs_for(700)), 107, 3.4);
  EXPECT_NEAR(inputs_for(300).settings.max_curvature_hz_s2, 6.6e-5, 1e-6);
  const PlanInputs slow = inputs_for(700);
  settings.drift_ranges = {{50}};
  const PlanInputs fast = inputs_for(700);
  EXPECT_NEAR(fast.shape.sample_rate_hz / slow.shape.sample_rate_hz, 2, 0.1);
  EXPECT_EQ(fast.settings.fft_lengths.back(), 2 * slow.settings.fft_lengths.back());
  EXPECT_NEAR(block_s(fast), 107, 3.4);
}

}  // namespace
}  // namespace multibeam::voltage
