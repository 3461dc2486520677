#include "src/sift/limits.h"

#include <gmock/gmock.h>

#include <array>
#include <random>

#include "src/sift/coverage.h"
#include "src/sift/exposure.h"

namespace multibeam::sift {
namespace {

io::Region patch(double start_s, double end_s, double low_hz = 1000, double high_hz = 2000) {
  return {0, io::all_streams, 0, start_s, end_s, low_hz, high_hz};
}

// A threshold in sigmas makes the limit go exactly as one over the root of the time.
io::RunRecord filterbank_run(std::vector<io::Region> searched,
                             std::vector<io::Omission> not_searched = {}) {
  io::InputRecord input = io::input_record_of(
      {.channels = 1000, .rows = 16, .first_channel_hz = 1000.5, .channel_step_hz = 1, .row_s = 10},
      {});
  input.searched = std::move(searched);
  input.not_searched = std::move(not_searched);
  input.carrier_trials = 1;
  return {.settings = {.carrier_snr = 10}, .inputs = {input}};
}

double rise_in_limit(const io::RunRecord& record) {
  io::RunRecord whole = filterbank_run({patch(0, 160)});
  whole.settings = record.settings;
  return limit_cn0_hz(record, 0).value_or(0) / limit_cn0_hz(whole, 0).value_or(0);
}

TEST(FilterbankLimit, RisesWithBlankRowsAndTheyAreNoTimeOnSource) {
  const io::RunRecord record = filterbank_run({patch(0, 160)}, {{patch(0, 120), "rows"}});
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 2);
  EXPECT_DOUBLE_EQ(searched_time_s(record), 40);
  EXPECT_THAT(limit_text(record, {}), testing::EndsWith("which is 25% of the pixels."));
  EXPECT_THAT(limit_text(filterbank_run({patch(0, 160)}), {}), testing::EndsWith(" Hz."));
}

TEST(FilterbankLimit, RisesWithScatteredBlanks) {
  const io::RunRecord record =
      filterbank_run({patch(0, 160)}, {{patch(0, 160), "pixels", false, 0.75}});
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 2);
  EXPECT_DOUBLE_EQ(searched_time_s(record), 160);
}

TEST(FilterbankLimit, RisesWithASelectionShorterThanABlock) {
  io::RunRecord record = filterbank_run({patch(0, 40)}, {{patch(40, 160), "not selected"}});
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 2);
  record.settings.block_s = 20;
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 1);
}

TEST(FilterbankLimit, BlankChannelsOnlyNarrowTheBand) {
  io::RunRecord record =
      filterbank_run({patch(0, 160, 1000, 1100)}, {{patch(0, 160, 1100, 2000), "channels"}});
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 1);
  EXPECT_DOUBLE_EQ(width_hz(searched_band(record)), 100);
  record.inputs[0].not_searched.push_back({patch(0, 120), "rows"});
  record.inputs[0].not_searched.push_back({patch(50, 60), "a bad chunk", true});
  EXPECT_DOUBLE_EQ(rise_in_limit(record), 2);
}

TEST(FilterbankLimit, IsNotStatedIfAllIsBlank) {
  const io::RunRecord record = filterbank_run({}, {{patch(0, 160), "rows"}});
  EXPECT_EQ(limit_text(record, {}), "");
  EXPECT_EQ(width_hz(searched_band(record)), 0);
  EXPECT_EQ(searched_time_s(record), 0);
}

TEST(Exposure, IsTheCountOfPixelsThatAreSearchedAndNotOmitted) {
  constexpr int side = 24;
  for (int seed = 0; seed < 50; ++seed) {
    std::mt19937 dice(seed);
    const auto any_range = [&] {
      std::uniform_int_distribution edge{0, side};
      return std::minmax({edge(dice), edge(dice)});
    };
    std::array<std::array<int, side>, side> live{};
    const auto paint = [&](int value) {
      const auto [start, end] = any_range();
      const auto [low, high] = any_range();
      for (int row = start; row < end; ++row)
        std::fill_n(live[row].begin() + low, high - low, value);
      return patch(start, end, low, high);
    };
    const io::InputRecord input{.searched = {paint(1), paint(1), paint(1)},
                                .not_searched = {{paint(0)}, {paint(0)}, {paint(0)}}};
    std::int64_t pixels = 0;
    int rows = 0;
    for (const auto& row : live) {
      pixels += std::ranges::count(row, 1);
      rows += std::ranges::max(row);
    }
    const Exposure exposure = exposure_of(input);
    EXPECT_EQ(exposure.live_hz_s, pixels);
    EXPECT_EQ(width_hz(io::FrequencyMask{exposure.live_spans}), rows);
  }
}

TEST(UnguardedBands, IncludeWhatIsBlankInTheOffScans) {
  const auto warnings_with = [](const io::RunRecord& off) {
    io::RunRecord record = filterbank_run({patch(0, 160)});
    record.inputs.emplace_back(off.inputs[0]).off_source = true;
    const Pointings pointings{record};
    return Coverage{pointings}.warnings();
  };
  EXPECT_THAT(warnings_with(filterbank_run({patch(0, 160)})), testing::IsEmpty());
  EXPECT_THAT(warnings_with(filterbank_run({patch(0, 160, 1000, 1500)},
                                           {{patch(0, 160, 1500, 2000), "channels"}})),
              testing::ElementsAre(testing::HasSubstr("covers 50%")));
  EXPECT_THAT(warnings_with(filterbank_run({}, {{patch(0, 160), "channels"}})),
              testing::ElementsAre(testing::HasSubstr("covers 100%")));
}

}  // namespace
}  // namespace multibeam::sift
