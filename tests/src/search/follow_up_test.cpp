#include <gtest/gtest.h>

#include <cmath>
#include <numbers>

#include "io/settings/settings_text.h"
#include "src/sift/sifter.h"
#include "src/validate/compare.h"
#include "tests/src/search/small_search.h"
#include "tests/support/devices.h"

namespace multibeam::search {
namespace {

using io::Detection;
using simulate::Signal;

constexpr double long_block_s = 4 * small_block_s;

// Blocks of 64 spectra, as in the default search. Its first stage finds half of all tones at 1.3
// Hz.
class FollowUp : public test::OnBothDevices {
 protected:
  static Request request_for(std::shared_ptr<io::Recording> recording,
                             const std::vector<std::string>& settings = {}, double drift_hz_s = 2) {
    Request request = small_request(std::move(recording), drift_hz_s);
    request.resources.device = GetParam();
    request.settings.add("block_s", std::to_string(long_block_s));
    request.settings.add("follow_ups=1000").add("kinds=carrier");
    for (const std::string& setting : settings) request.settings.add(setting);
    return request;
  }

  // In `beams` beams, each with its own noise.
  static std::shared_ptr<MemoryRecording> tones_of(double cn0_hz, int beams) {
    std::vector<Signal> tones;
    tones.reserve(12);
    for (int tone = 0; tone < 12; ++tone) {
      tones.push_back(
          {.offset_hz = 60.3 * tone - 330, .drift_hz_s = 0.31 * tone - 1.7, .cn0_hz = cn0_hz});
    }
    return small_recording(1, 4, tones, beams);
  }

  static bool is_on_a_tone(const Detection& row) {
    const double tone = std::round((row.drift_hz_s + 1.7) / 0.31);
    return std::abs(row.drift_hz_s - (0.31 * tone - 1.7)) < 0.05 &&
           std::abs(row.start_frequency_hz - small_center_hz - (60.3 * tone - 330)) < 3;
  }
};

TEST_P(FollowUp, FindsTonesThatTheFirstStageMisses) {
  const auto recording = tones_of(0.9, 5);
  EXPECT_LT(
      std::ranges::count_if(found_by(request_for(recording, {"follow_ups=0"})).rows, is_on_a_tone),
      15);
  EXPECT_GT(std::ranges::count_if(found_by(request_for(recording)).rows, is_on_a_tone), 35);
}

TEST_P(FollowUp, FindsAboutHalfAtTheLimitThatItStates) {
  const double limit_cn0_hz = forecast(request_for(tones_of(0, 10))).limit_cn0_hz;
  const auto found =
      std::ranges::count_if(found_by(request_for(tones_of(limit_cn0_hz, 10))).rows, is_on_a_tone);
  EXPECT_NEAR(static_cast<double>(found) / 120, 0.5, 0.17);
}

TEST_P(FollowUp, MeasuresAStrongToneOnceAndFinely) {
  const Signal tone{.offset_hz = 123.456, .drift_hz_s = -0.7654, .cn0_hz = 8};
  const Found found = found_by(request_for(small_recording(1, 4, {tone})));
  ASSERT_EQ(found.rows.size(), 1);
  const Detection& row = found.rows.front();
  EXPECT_NEAR(row.frequency_hz - small_center_hz, tone.offset_hz + tone.drift_hz_s * row.time_s,
              0.004);
  EXPECT_NEAR(row.drift_hz_s, tone.drift_hz_s, 3e-4);
  EXPECT_NEAR(row.coherent_power / (tone.cn0_hz * long_block_s), 0.9, 0.15);
  EXPECT_GT(row.steadiness, 0.9);
}

TEST_P(FollowUp, LeavesAToneThatIsNotCoherentToTheFirstStage) {
  const Signal tone{
      .offset_hz = 100, .drift_hz_s = 0.5, .cn0_hz = 6, .wander_hz = 0.3, .wander_s = 7};
  const auto recording = small_recording(1, 4, {tone});
  const Found plain = found_by(request_for(recording, {"follow_ups=0"}));
  ASSERT_EQ(plain.rows.size(), 1);
  EXPECT_EQ(essence(found_by(request_for(recording)).rows), essence(plain.rows));
}

TEST_P(FollowUp, FindsACurvedToneWhenAskedAndMeasuresItsCurvature) {
  constexpr double curvature_hz_s2 = -0.0173;
  const auto recording = small_recording(1, 4, {});
  for (std::size_t sample = 0; sample < recording->beams[0].size(); ++sample) {
    const double time_s = static_cast<double>(sample) / small_rate_hz - long_block_s / 2;
    const double turns = time_s * (200 + time_s * (0.4 / 2 + time_s * curvature_hz_s2 / 6));
    recording->beams[0][sample] +=
        io::Sample{std::polar(std::sqrt(1.5 / small_rate_hz), 2 * std::numbers::pi * turns)};
  }
  EXPECT_TRUE(found_by(request_for(recording)).rows.empty());
  const Found found = found_by(request_for(recording, {"max_curvature_hz_s2=0.02"}));
  ASSERT_EQ(found.rows.size(), 1);
  EXPECT_NEAR(found.rows[0].frequency_hz, small_center_hz + 200, 0.02);
  EXPECT_NEAR(found.rows[0].drift_hz_s, 0.4, 1e-3);
  EXPECT_NEAR(found.rows[0].curvature_hz_s2, curvature_hz_s2, 1e-4);
}

TEST_P(FollowUp, FalseAlarmsCountAllItsStages) {
  const Found found = found_by(
      request_for(small_recording(1, 4, {}, 30), {"false_alarms=40", "carrier_thresh=15"}));
  const auto candidates = sift::sift_rows(found.record, found.rows);
  const auto count = std::ranges::count_if(
      candidates, [](const io::Candidate& each) { return each.false_alarms < 30; });
  EXPECT_GT(std::ranges::count_if(found.rows,
                                  [](const Detection& row) { return row.coherent_power > 0; }),
            40 / 3);
  EXPECT_TRUE(count > 30 / 3 && count < 30 * 3) << count;
}

TEST_P(FollowUp, GivesTheRowsOfOneCpuThread) {
  const Request request = request_for(tones_of(1.2, 2), {"max_curvature_hz_s2=0.004"});
  Request one = request, many = request;
  one.resources.device = "cpu";
  many.resources.threads = 3;
  const Found expected = found_by(one), found = found_by(many);
  ASSERT_GT(expected.rows.size(), 15);
  const validate::Comparison comparison = validate::compare(
      {.record = found.record, .detections = found.rows},
      {.record = expected.record, .detections = expected.rows}, validate::strict_tolerances);
  EXPECT_TRUE(comparison.agrees()) << validate::describe(comparison);
}

TEST_P(FollowUp, ALargerBudgetBuysALowerLimit) {
  Request request{.inputs = {{.recording = small_recording(1, 16, {}, 20)}},
                  .resources = {.device = GetParam(), .threads = 1}};
  const Forecast usual = forecast(request);
  request.budget_s = 1000 * usual.seconds;
  const Forecast deepest = forecast(request);
  EXPECT_LT(deepest.limit_cn0_hz, 0.9 * usual.limit_cn0_hz);
  request.budget_s = deepest.seconds / 2;
  EXPECT_GT(forecast(request).limit_cn0_hz, deepest.limit_cn0_hz);
  request.budget_s = 1e-9;
  EXPECT_THROW(forecast(request), io::InputError);
}

INSTANTIATE_TEST_SUITE_P(Devices, FollowUp, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::search
