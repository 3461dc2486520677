#include "src/bench/recovery.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/settings/settings_text.h"
#include "src/bench/recovery_trials.h"

namespace multibeam::bench {
namespace {

TEST(Recovery, EveryToneIsDealtOnceAndStaysInTheBand) {
  const io::RecordingInfo info = simulate::Scene{}.info;
  const RecoveryOptions options{.strengths_cn0_hz = {1, 30}, .drifts_hz_s = {0, 10}, .trials = 20};
  std::vector<int> counts(4);
  for (const Round& round : deal_rounds(options, {}, 100, 100)) {
    double added_hz = 0;
    for (const auto& [tone, cell] : round) {
      ++counts.at(cell);
      added_hz += tone.cn0_hz;
      EXPECT_EQ(tone.cn0_hz, options.strengths_cn0_hz[cell % 2]);
      EXPECT_NEAR(std::abs(tone.drift_hz_s), options.drifts_hz_s[cell / 2], 0.2);
      EXPECT_LT(std::abs(tone.offset_hz), 0.4 * info.sample_rate_hz);
      EXPECT_LT(std::abs(tone.offset_hz + 100 * tone.drift_hz_s), 0.4 * info.sample_rate_hz);
    }
    EXPECT_LE(added_hz, 0.01 * info.sample_rate_hz);
  }
  EXPECT_EQ(counts, std::vector<int>(4, 20));
  EXPECT_THROW(deal_rounds(options, {}, 1000, 1000), io::InputError);
}

TEST(Recovery, WideLinesStayFortyWidthsApart) {
  const simulate::Scene scene = simulate::parse_scene("[filterbank]", "noise");
  for (const double width_hz : {10.0, 700.0, 1e4}) {
    const RecoveryOptions options{
        .strengths_cn0_hz = {1}, .drifts_hz_s = {0, 10}, .trials = 100, .width_hz = width_hz};
    std::size_t fullest = 0;
    for (const Round& round : deal_rounds(options, scene, 292, 292)) {
      fullest = std::max(fullest, round.size());
      EXPECT_EQ(round.front().tone.width_hz, width_hz);
      for (std::size_t place = 1; place < round.size(); ++place) {
        const simulate::Signal& lower = round[place - 1].tone;
        const simulate::Signal& upper = round[place].tone;
        const double gap_hz = upper.offset_hz - lower.offset_hz;
        EXPECT_GE(std::min(gap_hz, gap_hz + 292 * (upper.drift_hz_s - lower.drift_hz_s)),
                  40 * width_hz);
      }
    }
    EXPECT_GE(fullest, 5);
  }
  EXPECT_THROW(deal_rounds({.width_hz = 1e6}, scene, 292, 292), io::InputError);
}

TEST(Recovery, UsualStrengthsGrowAsTheRootOfTheWidth) {
  const simulate::Scene scene = simulate::parse_scene("[filterbank]\nresolution_hz = 1", "noise");
  EXPECT_EQ(usual_strengths({}, scene).back(), 3);
  const RecoveryOptions flat{.width_hz = 1e4, .profile = simulate::LineProfile::flat};
  EXPECT_EQ(usual_strengths(flat, scene), (std::vector<double>{30, 50, 80, 110, 150, 200, 300}));
}

TEST(Recovery, OnlyAWideRowMayLieAWidthFromItsLine) {
  const auto recovers = [](double off_hz, double row_width_hz, double line_width_hz) {
    const io::Candidate row{{.kind = io::Kind::carrier,
                             .frequency_hz = 1e9 + off_hz,
                             .bandwidth_hz = 3,
                             .width_hz = row_width_hz}};
    return is_recovery_of(row, {.end_s = 292, .width_hz = line_width_hz}, 1e9);
  };
  EXPECT_TRUE(recovers(900, 600, 1000));
  EXPECT_FALSE(recovers(1100, 600, 1000));
  EXPECT_FALSE(recovers(900, 0, 1000));
  EXPECT_TRUE(recovers(11, io::not_applicable, 0));
  EXPECT_FALSE(recovers(13, 600, 0));
}

TEST(Recovery, FindsStrongLinesInAFilterbankAndStatesNoLimitForThem) {
  RecoveryOptions options{
      .strengths_cn0_hz = {0.1, 8}, .drifts_hz_s = {0.1}, .trials = 10, .width_hz = 6};
  EXPECT_THROW(recovery(options), io::InputError);
  options.filterbank = true;
  options.request.resources.device = "cpu";
  const Report report = recovery(options);
  const std::vector<std::pair<double, double>> percent_by_strength{{0.1, 0}, {8, 100}};
  EXPECT_EQ(report.series("", "cn0_hz", "recovered_percent").points, percent_by_strength);
  ASSERT_EQ(report.columns.back().key, "limit_cn0_hz");
  EXPECT_TRUE(std::isnan(std::get<double>(report.rows.at(0).back())));
}

TEST(Recovery, FindsTonesOverTheThresholdAndNoneFarUnderIt) {
  RecoveryOptions options{.strengths_cn0_hz = {0.1, 2}, .drifts_hz_s = {0, 2}, .trials = 10};
  options.request.resources.device = "cpu";
  options.request.settings.add("max_drift_hz_s=2");
  const std::vector<std::pair<double, double>> percent_by_strength{
      {0.1, 0}, {2, 100}, {0.1, 0}, {2, 100}};
  EXPECT_EQ(recovery(options).series("", "cn0_hz", "recovered_percent").points,
            percent_by_strength);
}

}  // namespace
}  // namespace multibeam::bench
