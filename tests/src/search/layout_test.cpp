#include "src/search/layout/layout.h"

#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "io/error.h"
#include "io/settings/presets.h"
#include "src/search/block/holes.h"
#include "src/search/output/journal.h"
#include "src/search/pipeline/lanes.h"
#include "src/search/range_text.h"
#include "tests/support/paths.h"
#include "tests/support/properties.h"

namespace multibeam::search {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

io::RecordingInfo recording(double sample_rate_hz, std::int64_t samples) {
  return {.sample_rate_hz = sample_rate_hz,
          .center_frequency_hz = {0},
          .beams = {{}},
          .samples = samples};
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
    const Layout layout = lay_out(info, io::preset("quick"), false);
    const int decimation = layout.subbands.decimation();
    const std::int64_t samples = (info.samples + decimation - 1) / decimation;
    std::int64_t covered = 0;
    for (const Window& window : layout.windows) {
      const std::int64_t end = window.start + layout.recipes[window.recipe].shape.samples;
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
  const Layout layout = lay_out(info, io::preset("quick"), false);
  EXPECT_EQ(layout.windows[1].start, (1 << 20) - 4 * 32768);
  EXPECT_EQ(layout.windows[1].owned_begin, (1 << 20) - 2 * 32768);
}

TEST(Layout, SlowRecordingsGetShorterLengthsUnlessTheUserChoseThem) {
  io::Settings settings = io::preset("quick");
  const Recipe scaled = lay_out(recording(1000, 1 << 22), settings, false).recipes.front();
  EXPECT_EQ(scaled.shape.samples, 131072);
  EXPECT_EQ(scaled.settings.fft_lengths.back(), 2048);

  settings.fft_lengths = {16384};
  const Recipe chosen = lay_out(recording(1000, 1 << 22), settings, false).recipes.front();
  EXPECT_EQ(chosen.settings.fft_lengths, settings.fft_lengths);
  EXPECT_DOUBLE_EQ(chosen.settings.drift_ranges.front().limit_hz_s, 1000 / (8 * 16.384));
}

TEST(Layout, ARecordingThatIsTooShortIsToldTheLeastLength) {
  EXPECT_THAT([] { lay_out(recording(1e6, 63), io::preset("quick"), false); },
              ThrowsMessage<io::InputError>(HasSubstr("at least 64")));
  for (const char* preset : {"quick", "full", "deep"}) {
    EXPECT_EQ(lay_out(recording(1e6, 64), io::preset(preset), false).windows.size(), 1) << preset;
  }
}

TEST(Timeline, ShortGapsAreBridgedButRetunesAndLongGapsAreNot) {
  io::RecordingInfo info = recording(100, 4000);
  info.segments = {{0, 0, 0}, {1000, 11, 0}, {2000, 21, 5}, {3000, 500, 5}};
  const std::vector<Stretch> stretches = stretches_of(info, 25);
  ASSERT_EQ(stretches.size(), 3);
  EXPECT_EQ(stretches[0].samples, 2100);
  EXPECT_EQ(stretches[0].runs[1].position, 1100);
  EXPECT_EQ(stretches[1].frequency_offset_hz, 5);
  EXPECT_EQ(stretches[2].time_s, 500);
}

TEST(Holes, EveryLongEnoughRunIsFoundWhereverItLies) {
  for (int begin = 0; begin <= 136; ++begin) {
    for (const int length : {63, 64}) {
      std::vector<kernels::Complex> samples(200);
      for (int at = 0; at < 200; ++at)
        samples[at] = at >= begin && at < begin + length ? 0 : at + 1;
      const std::vector<Hole> holes = find_holes(samples, 1000, 0, 64);
      ASSERT_EQ(holes.size(), length == 64 ? 1 : 0) << begin;
      EXPECT_EQ(samples_in_holes(holes, 0, 1000 + begin, 1000 + begin + 64), length == 64 ? 64 : 0);
    }
  }
}

TEST(RangeText, TakesUnitsAndOpenEnds) {
  EXPECT_DOUBLE_EQ(parse_frequency_range("1420.3:1420.5MHz").low, 1420.3e6);
  EXPECT_DOUBLE_EQ(parse_frequency_range("500:2kHz").low, 500);
  EXPECT_DOUBLE_EQ(parse_frequency_range("-5kHz:1e4").low, -5000);
  EXPECT_DOUBLE_EQ(parse_time_range("90:5min").high, 300);
  EXPECT_TRUE(std::isinf(parse_time_range("10:").high));
  for (const char* text : {"5", "3:1", "1:2:3", "a:b"}) {
    EXPECT_THROW(parse_time_range(text), io::InputError) << text;
  }
}

TEST(Transfer, IsHiddenWhileAnyStreamComputes) {
  const auto span = [](int begin_ms, int end_ms) {
    using Time = std::chrono::steady_clock::time_point;
    return engine::TimeSpan{Time{std::chrono::milliseconds{begin_ms}},
                            Time{std::chrono::milliseconds{end_ms}}};
  };
  EXPECT_NEAR(hidden_share({span(0, 10), span(20, 30)}, {span(22, 26), span(10, 24), span(29, 40)}),
              0.35, 1e-12);
}

TEST(Journal, CutAnywhereKeepsJustTheWholeBlocks) {
  const test::ScratchDir scratch;
  const std::filesystem::path whole = scratch / "whole";
  const std::filesystem::path cut = scratch / "cut";
  const auto report = [](int block, int part, bool last) {
    return encode({{block, part, last}, {{.power = 10.0 * block + part, .profile = {1, 2, 3}}}});
  };
  std::vector<std::uintmax_t> ends;
  {
    Journal journal{whole, "same", 2, Journal::Start::fresh};
    journal.append(report(1, 0, false));
    journal.append(report(0, 0, true));
    ends.push_back(file_size(whole));
    journal.append(report(1, 1, true));
    ends.push_back(file_size(whole));
  }
  const std::string bytes{std::istreambuf_iterator<char>{std::ifstream{whole}.rdbuf()}, {}};
  for (std::uintmax_t size = 0; size <= ends.back();
       size += size < 64 || size + 8 > ends.back() ? 1 : 7) {
    std::filesystem::remove(cut);
    std::ofstream{cut} << bytes.substr(0, size);
    Journal journal{cut, "same", 2, Journal::Start::resume};
    ASSERT_EQ(journal.has(0), size >= ends[0]);
    ASSERT_EQ(journal.has(1), size >= ends[1]);
    if (!journal.has(1)) {
      journal.append(report(1, 0, false));
      journal.append(report(1, 1, true));
    }
    std::vector<double> powers;
    journal.read(1, [&](BlockReport&& part) { powers.push_back(part.rows.at(0).power); });
    ASSERT_THAT(powers, testing::ElementsAre(10, 11));
  }
}

}  // namespace
}  // namespace multibeam::search
