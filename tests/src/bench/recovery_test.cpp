#include "src/bench/recovery.h"

#include <gtest/gtest.h>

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
  for (const Round& round : deal_rounds(options, {}, 100)) {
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
  EXPECT_THROW(deal_rounds(options, {}, 1000), io::InputError);
}

TEST(Recovery, FindsTonesOverTheThresholdAndNoneFarUnderIt) {
  RecoveryOptions options{.strengths_cn0_hz = {0.1, 2}, .drifts_hz_s = {0, 2}, .trials = 10};
  options.request.resources.device = "cpu";
  options.request.change_settings = [](io::Settings& settings) {
    io::apply_setting(settings, "max_drift_hz_s=2");
  };
  const std::vector<std::pair<double, double>> percent_by_strength{
      {0.1, 0}, {2, 100}, {0.1, 0}, {2, 100}};
  EXPECT_EQ(recovery(options).series("", "cn0_hz", "recovered_percent").points,
            percent_by_strength);
}

}  // namespace
}  // namespace multibeam::bench
