// The benchmarks' arithmetic and reports. No test here depends on how long anything takes.

#include "src/bench/benchmarks.h"

#include <gmock/gmock.h>

#include <cmath>
#include <nlohmann/json.hpp>

#include "io/error.h"
#include "src/bench/crowded_band.h"
#include "src/device/survey.h"

namespace multibeam::bench {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::IsEmpty;
using testing::Not;
using testing::Pair;

TEST(Timing, LeavesOutTheWarmUpAndIsNotMovedByOneOutlier) {
  const std::vector<double> seconds{100, 5, 1, 90, 3, 4};
  auto next = seconds.begin();
  const Timing timing = measure(5, [&] { return *next++; });
  EXPECT_EQ(next, seconds.end());
  EXPECT_DOUBLE_EQ(timing.median_s, 4);
  EXPECT_DOUBLE_EQ(timing.spread, (5.0 - 3) / 4);
}

TEST(Dips, AreLowPlacesBetweenHighOnes) {
  EXPECT_THAT(find_dips(std::vector<double>{10, 10, 4, 10, 9, 10, 3, 3, 10}), ElementsAre(2, 6, 7));
  EXPECT_THAT(find_dips(std::vector<double>{10, 10, 10, 4, 4, 4, 2, 1}), IsEmpty());
  EXPECT_THAT(find_dips({}), IsEmpty());
}

TEST(Overlap, RunsFromNoneToTheWholeOfTheShorterStep) {
  EXPECT_DOUBLE_EQ(overlap_share(2, 3, 5), 0);
  EXPECT_DOUBLE_EQ(overlap_share(2, 3, 3.5), 0.75);
  EXPECT_DOUBLE_EQ(overlap_share(2, 3, 2.9), 1);
  EXPECT_DOUBLE_EQ(expected_block_s(2, 3, 1, 10), 5);
  EXPECT_DOUBLE_EQ(expected_block_s(2, 3, 2, 10), 3.2);
}

Report small_report() {
  Report report{.benchmark = "demo",
                .title = "A <b> & c",
                .device = "card",
                .method = "once",
                .columns = {{"size", "size"}, {"name", "name"}, {"gb_s", "speed\nGB/s", 1}},
                .rows = {{8.0, "short", 1.26}, {1024.0, "a \"long\" one", NAN}},
                .facts = {{{"blocks", "Blocks"}, 3.0}}};
  report.plots = {{.log_x = true, .series = {report.series("ours", "size", "gb_s")}}, Plot{}};
  return report;
}

TEST(Report, TableLinesUp) {
  EXPECT_EQ(to_text(small_report()),
            "A <b> & c\ncard; once\n\n"
            "                    speed\n"
            "size  name           GB/s\n"
            "   8  short           1.3\n"
            "1024  a \"long\" one      -\n"
            "\nBlocks: 3\n");
}

TEST(Report, JsonHasFactsAndRowsByKey) {
  const std::string json = to_json(small_report());
  for (const char* part : {R"("device": "card")", R"("blocks": 3,)", R"("gb_s": 1.26)",
                           R"("gb_s": null)", R"("name": "a \"long\" one")"}) {
    EXPECT_THAT(json, HasSubstr(part));
  }
}

TEST(Report, ComparesTwoSetsOfTimesForTheSameWork) {
  Report report;
  const std::vector<Figure> figures{{{"seconds", "seconds", 1}}, rate({"gb_s", "GB/s"}, 8)};
  report.compare({{"a", {2, 0.1}}, {"b", {4, 0}}}, figures, "first", "first_");
  report.compare({{"a", {1, 0}}, {"b", {8, 0.5}}}, figures);
  EXPECT_EQ(nlohmann::json::parse(to_json(report)).at("rows").at(0), nlohmann::json::parse(R"(
      {"work": "a", "first_seconds": 2, "first_spread_percent": 10, "first_gb_s": 4,
       "seconds": 1, "spread_percent": 0, "gb_s": 8})"));
  EXPECT_THAT(report.plots.at(0).x_names, ElementsAre("a", "b"));
  EXPECT_THAT(report.plots[0].series.at(1).points, ElementsAre(Pair(0, 1), Pair(1, 8)));
}

TEST(Report, GivesASeriesForEachValueOfAColumn) {
  const Report report{.columns = {{"by"}, {"x"}, {"y"}},
                      .rows = {{32.0, 1.0, 5.0}, {0.5, 1.0, 6.0}, {32.0, 2.0, 7.0}}};
  const std::vector<Series> series = report.series_by("by", "{} Hz", "x", "y");
  ASSERT_EQ(series.size(), 2);
  EXPECT_EQ(series[0].name, "32 Hz");
  EXPECT_THAT(series[0].points, ElementsAre(Pair(1, 5), Pair(2, 7)));
  EXPECT_THAT(series[1].points, ElementsAre(Pair(1, 6)));
}

TEST(Report, PlotKeepsNamesAsTextAndSkipsMissingPoints) {
  const std::string svg = to_svg(small_report());
  EXPECT_THAT(svg, HasSubstr("A &#60;b&#62; &#38; c"));
  EXPECT_THAT(svg, HasSubstr("<polyline points='72.0,"));
  EXPECT_THAT(svg, Not(HasSubstr("nan")));
}

std::vector<simulate::Signal> crowd_in(int coarse_channels, int seed = 1) {
  const std::string scene = "seed = " + std::to_string(seed) +
                            "\n[filterbank]\ncoarse_channels = " + std::to_string(coarse_channels);
  return crowded(simulate::parse_scene(scene, "test")).signals;
}

TEST(CrowdedBand, HasItsOwnSortOfInterferenceInEachCoarseChannel) {
  constexpr double coarse_hz = 187.5e6 / 64;
  std::vector<int> lines(8), teeth(8), bursts(8);
  for (const simulate::Signal& signal : crowd_in(8)) {
    const auto coarse = static_cast<std::size_t>(signal.offset_hz / coarse_hz + 4);
    if (signal.shape == simulate::Shape::comb) {
      teeth.at(coarse) += static_cast<int>(signal.count);
    } else {
      ++(std::isinf(signal.end_s) ? lines : bursts).at(coarse);
    }
  }
  EXPECT_THAT(lines, ElementsAre(12, 400, 12, 0, 12, 400, 12, 0));
  EXPECT_THAT(teeth, ElementsAre(0, 0, 0, 3 * 2929, 0, 0, 0, 0));
  EXPECT_THAT(bursts, ElementsAre(0, 0, 0, 0, 0, 0, 0, testing::Gt(300)));
}

TEST(CrowdedBand, IsAsDenseAtAnySizeAndFollowsItsSeed) {
  const auto density = [](int coarse_channels) {
    return static_cast<double>(crowd_in(coarse_channels).size()) / coarse_channels;
  };
  for (const int coarse_channels : {1, 3, 12, 16}) {
    EXPECT_NEAR(density(coarse_channels) / density(8), 1, 0.15) << coarse_channels;
  }
  EXPECT_EQ(crowd_in(1, 5).front().offset_hz, crowd_in(1, 5).front().offset_hz);
  EXPECT_NE(crowd_in(1, 5).front().offset_hz, crowd_in(1, 6).front().offset_hz);
}

class Benchmarks : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    const device::GpuSurvey survey = on_gpu() ? device::survey_gpus() : device::GpuSurvey{};
    if (on_gpu() && survey.devices.empty()) GTEST_SKIP() << survey.why_none;
    probe_ = on_gpu() ? make_gpu_probe(survey.devices.front().index) : make_cpu_probe(1);
  }
  static bool on_gpu() { return GetParam() == "gpu"; }

  std::unique_ptr<Probe> probe_;
};

TEST_P(Benchmarks, PipelineMatchesFloat64) {
  const Report report = pipeline(*probe_, 1, 1 << 12);
  EXPECT_EQ(report.rows.size(), 10);
  EXPECT_TRUE(report.passed) << to_text(report);
}

TEST_P(Benchmarks, ReductionsAreRight) {
  const Report report = reduce(*probe_, 1, 1 << 16);
  EXPECT_GE(report.rows.size(), 8);
  EXPECT_THAT(to_text(report), Not(HasSubstr("FAIL")));
}

TEST_P(Benchmarks, StreamsNeedAGpu) {
  if (on_gpu()) {
    EXPECT_EQ(streams(*probe_, 1, 2).rows.size(), 2);
  } else {
    EXPECT_THROW(streams(*probe_, 1), io::InputError);
  }
}

TEST_P(Benchmarks, WidebandCountsTheStoredBytesAndWhatCrossesTheBus) {
  const search::Request request{.inputs = {{.recording = green_bank_noise(1, 0.25)}},
                                .resources = {.device = GetParam()}};
  const Report report = wideband(*probe_, 1, request);
  EXPECT_EQ(report.rows.size(), on_gpu() ? 4 : 2);
  EXPECT_NEAR(std::get<double>(report.facts.at(1).value), 0.25 * 2929687.5 * 4, 3e4);
  EXPECT_EQ(std::get<double>(report.facts.at(2).value) >= 1, on_gpu());
}

TEST_P(Benchmarks, DedriftPutsACrowdedBandBeforeTheEmptyOne) {
  const run::Request request{.inputs = {{}}, .resources = {.device = GetParam(), .threads = 1}};
  const Report report = dedrift(*probe_, 1, request, {.channels_per_coarse = 1 << 17});
  EXPECT_THAT(to_text(report), testing::ContainsRegex("crowded +spread +empty"));
  const auto json = nlohmann::json::parse(to_json(report));
  EXPECT_GE(json.at("crowded_detections"), 12);
  EXPECT_LE(json.at("detections"), 3);
  ASSERT_EQ(json.at("rows").size(), on_gpu() ? 4 : 2);
  const nlohmann::json& search = json.at("rows").at(0);
  EXPECT_EQ(search.at("work"), "whole search");
  for (const std::string band : {"crowded_", ""}) {
    const double mpixels =
        search.at(band + "seconds").get<double>() * search.at(band + "mpixels_s").get<double>();
    EXPECT_NEAR(mpixels, 16 * 0x1p17 / 1e6, 1e-9);
  }
}

INSTANTIATE_TEST_SUITE_P(Devices, Benchmarks, testing::Values("cpu", "gpu"),
                         [](const auto& test) { return test.param; });

}  // namespace
}  // namespace multibeam::bench
