// Each kind of simulated signal, through the whole search on every device.

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "io/results/results.h"
#include "io/settings/settings_text.h"
#include "src/device/survey.h"
#include "src/search/search.h"
#include "src/simulate/simulate.h"
#include "src/validate/compare.h"
#include "tests/support/paths.h"

namespace multibeam::simulate {
namespace {

using io::Detection;
using io::Kind;

class DemoScene : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const device::GpuSurvey survey = device::survey_gpus();
    if (GetParam() == "gpu" && survey.devices.empty()) GTEST_SKIP() << survey.why_none;
    const search::Request request{
        .inputs = {{"demo", make_recording(scene)}},
        .settings = io::GivenSettings{}.add_file(folder / "settings.toml"),
        .resources = {.device = GetParam()}};
    const search::Outcome outcome =
        search::run(request, {.found = [&](std::span<const Detection> rows) {
                      result.detections.insert(result.detections.end(), rows.begin(), rows.end());
                    }});
    result.record = outcome.record;
    result.best = outcome.best;
  }

  [[nodiscard]] double sky_hz(const Signal& signal, double time_s) const {
    return scene.info.center_frequency_hz[0] + signal.offset_hz + signal.drift_hz_s * time_s;
  }

  // The best detection of a kind at the signal's frequency, having checked that only the signal's
  // beams hold any.
  [[nodiscard]] Detection found_as(Kind kind, const Signal& signal) const {
    Detection best{.score = -1e9};
    for (const Detection& row : result.detections) {
      const bool near = std::abs(row.frequency_hz - sky_hz(signal, row.time_s)) <= row.bandwidth_hz;
      if (row.kind != kind || (!near && kind != Kind::autocorr)) continue;
      EXPECT_EQ(row.beam, signal.beams.at(0)) << io::name_of(kind);
      if (row.score > best.score) best = row;
    }
    EXPECT_EQ(best.kind, kind) << "no " << io::name_of(kind) << " was found";
    return best;
  }

  std::filesystem::path folder = test::source_dir() / "data/demo";
  Scene scene = read_scene(folder / "scene.toml");
  io::Result result;
};

// One test, since the search is what takes the time. A drift is right if it keeps the signal
// within a bin or two for as long as the detector watched.
TEST_P(DemoScene, EverySignalComesBackAndTheReferenceAgrees) {
  for (const Signal& signal : scene.signals) {
    const auto expect_drift = [&](const Detection& row) {
      EXPECT_NEAR(row.drift_hz_s, signal.drift_hz_s, 2 * row.bandwidth_hz / row.duration_s);
    };
    if (signal.beams.empty()) {
      const auto is_interferer = [&](const Detection& row) {
        return row.kind == Kind::carrier &&
               std::abs(row.frequency_hz - sky_hz(signal, row.time_s)) < 100;
      };
      EXPECT_EQ(std::ranges::count_if(result.detections, is_interferer), 3) << "one in each beam";
    } else if (signal.shape == Shape::tone) {
      expect_drift(found_as(Kind::carrier, signal));
    } else if (signal.shape == Shape::crossing) {
      const Detection row = found_as(Kind::gaussian, signal);
      expect_drift(row);
      EXPECT_NEAR(row.time_s, signal.time_s, signal.width_s / 4);
    } else if (signal.shape == Shape::pulses) {
      const Detection row = found_as(Kind::pulse, signal);
      expect_drift(row);
      EXPECT_NEAR(row.period_s, signal.period_s, 0.01 * signal.period_s);
    } else if (signal.shape == Shape::triplet) {
      const Detection row = found_as(Kind::triplet, signal);
      EXPECT_NEAR(row.time_s, signal.time_s, 1 / row.bandwidth_hz);
      EXPECT_NEAR(row.period_s, signal.period_s, 1 / row.bandwidth_hz);
    } else {
      const Detection row = found_as(Kind::autocorr, signal);
      EXPECT_NEAR(row.delay_s, signal.delay_s, 1 / scene.info.sample_rate_hz);
      EXPECT_GT(row.time_s, signal.start_s);
      EXPECT_LT(row.time_s, signal.end_s);
    }
  }
  const validate::Comparison comparison = validate::compare(
      result, io::read_result(folder / "reference.csv"), validate::strict_tolerances);
  EXPECT_TRUE(comparison.agrees()) << validate::describe(comparison);
}

INSTANTIATE_TEST_SUITE_P(Devices, DemoScene, testing::Values("cpu", "gpu"),
                         [](const auto& device) { return device.param; });

}  // namespace
}  // namespace multibeam::simulate
