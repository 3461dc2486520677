#include "src/run/coverage.h"

#include <gmock/gmock.h>

namespace multibeam::run {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

// Spans of 10 s, each cut into tasks of 100 Hz from the top of the band down.
class GridSearch final : public Search {
 public:
  static constexpr int tasks_a_span = 4;

  [[nodiscard]] const std::vector<Source>& sources() const override { return sources_; }
  [[nodiscard]] std::int64_t tasks() const override { return 1; }
  [[nodiscard]] Task task(std::int64_t id) const override {
    const std::int64_t span = id / tasks_a_span;
    const double start_s = 10 * static_cast<double>(span);
    const double high_hz = 1400 - 100 * static_cast<double>(id % tasks_a_span);
    return {0, {0, io::all_streams, 0, start_s, start_s + 10, high_hz - 100, high_hz}};
  }
  void add_trials(std::int64_t /*id*/, const io::Region& kept,
                  io::InputRecord& record) const override {
    record.carrier_trials += kept.high_hz - kept.low_hz;
  }
  [[nodiscard]] const ResourcePlan& plan() const override { return plan_; }
  [[nodiscard]] Forecast forecast(
      const std::function<bool(std::int64_t)>& /*to_do*/) const override {
    return {};
  }
  [[nodiscard]] std::unique_ptr<Workers> make_workers(std::optional<int> /*gpu*/) const override {
    return {};
  }

 private:
  std::vector<Source> sources_;
  ResourcePlan plan_;
};

io::Region box(double start_s, double end_s, double low_hz, double high_hz) {
  return {0, io::all_streams, 0, start_s, end_s, low_hz, high_hz};
}

Report lacking(std::vector<io::Omission> omissions) { return {.omissions = std::move(omissions)}; }

io::Omission channels(double low_hz, double high_hz, double start_s = 0) {
  return {box(start_s, start_s + 10, low_hz, high_hz), "channels"};
}

io::Omission rows(double start_s, double end_s) { return {box(start_s, end_s, 0, 0), "rows"}; }

io::Omission pixels(double share, double start_s = 0) {
  return {box(start_s, start_s + 10, 0, 0), "pixels", false, share};
}

io::InputRecord covered(std::vector<Report> reports, const Selection& selection = {},
                        bool of_filterbank = true) {
  const GridSearch search;
  io::InputRecord record;
  if (of_filterbank) record.filterbank = {.channels = 400, .channel_step_hz = -1};
  Coverage coverage{search, record, selection};
  for (std::int64_t task = 0; Report & report : reports) {
    report.head.task = task++;
    coverage.add(report);
  }
  coverage.finish();
  return record;
}

TEST(Coverage, OfAWholeFilterbankIsOneRegion) {
  const io::InputRecord record = covered(std::vector<Report>(12));
  EXPECT_THAT(record.searched, ElementsAre(box(0, 30, 1000, 1400)));
  EXPECT_THAT(record.not_searched, IsEmpty());
  EXPECT_EQ(record.carrier_trials, 1200);
}

TEST(Coverage, JoinsBlankChannelsAcrossTasksAndCutsThemOut) {
  const io::InputRecord record = covered({lacking({channels(1300, 1320), channels(1350, 1360)}),
                                          lacking({channels(1200, 1300)}),
                                          lacking({channels(1190, 1200)}),
                                          {}});
  EXPECT_THAT(record.not_searched, ElementsAre(channels(1190, 1320), channels(1350, 1360)));
  EXPECT_THAT(record.searched,
              ElementsAre(box(0, 10, 1000, 1190), box(0, 10, 1320, 1350), box(0, 10, 1360, 1400)));
  EXPECT_EQ(record.carrier_trials, 260);
}

TEST(Coverage, JoinsBlanksAcrossSpans) {
  std::vector<Report> reports(4, lacking({rows(8, 10)}));
  reports.resize(8, lacking({rows(10, 13)}));
  reports[0].omissions.push_back(channels(1390, 1400));
  reports[4].omissions.push_back(channels(1390, 1400, 10));
  const io::InputRecord record = covered(reports);
  EXPECT_THAT(record.not_searched, ElementsAre(io::Omission{box(0, 20, 1390, 1400), "channels"},
                                               io::Omission{box(8, 13, 1000, 1400), "rows"}));
  EXPECT_THAT(record.searched, ElementsAre(box(0, 20, 1000, 1390)));
}

TEST(Coverage, KeepsApartWhatDiffersInTimeOrReason) {
  const io::Omission damage{box(2, 4, 0, 0), "a bad chunk", true};
  const io::InputRecord record = covered(
      {lacking({rows(2, 4)}), lacking({rows(2, 4)}), lacking({damage}), lacking({rows(2, 5)})});
  EXPECT_THAT(record.not_searched,
              ElementsAre(io::Omission{box(2, 5, 1000, 1100), "rows"},
                          io::Omission{box(2, 4, 1100, 1200), "a bad chunk", true},
                          io::Omission{box(2, 4, 1200, 1400), "rows"}));
}

TEST(Coverage, AveragesSharesByTheWidthThatIsSelected) {
  const io::InputRecord record =
      covered({lacking({pixels(0.5)}), lacking({pixels(0.1)}), lacking({pixels(0.2)})},
              {.frequency_hz = Range{1100, 1320}});
  ASSERT_EQ(record.not_searched.size(), 1);
  EXPECT_EQ(record.not_searched[0].region, box(0, 10, 1100, 1320));
  EXPECT_DOUBLE_EQ(record.not_searched[0].share, (0.5 * 20 + 0.1 * 100 + 0.2 * 100) / 220);
  EXPECT_THAT(record.searched, ElementsAre(box(0, 10, 1100, 1320)));
}

TEST(Coverage, ClipsBlanksToTheSelection) {
  const io::InputRecord record =
      covered({lacking({channels(1310, 1330), channels(1380, 1390), rows(0, 2)})},
              {.frequency_hz = Range{1320, 1370}, .time_s = Range{1, 9}});
  EXPECT_THAT(record.not_searched, ElementsAre(io::Omission{box(1, 9, 1320, 1330), "channels"},
                                               io::Omission{box(1, 2, 1320, 1370), "rows"}));
  EXPECT_THAT(record.searched, ElementsAre(box(1, 9, 1330, 1370)));
}

TEST(Coverage, LeavesOutAnEmptyTask) {
  const io::InputRecord record =
      covered({{}, {.head = {.empty = true}, .omissions = {rows(0, 10)}}});
  EXPECT_THAT(record.searched, ElementsAre(box(0, 10, 1300, 1400)));
  EXPECT_THAT(record.not_searched, ElementsAre(io::Omission{box(0, 10, 1200, 1300), "rows"}));
  EXPECT_EQ(record.carrier_trials, 100);
}

TEST(Coverage, StaysShortOverThousandsOfTasks) {
  std::vector<Report> reports;
  for (int span = 0; span < 1000; ++span) {
    reports.resize(reports.size() + GridSearch::tasks_a_span, lacking({pixels(0.01, 10 * span)}));
    reports.back().omissions.push_back(channels(1000, 1001, 10 * span));
  }
  const io::InputRecord record = covered(reports);
  EXPECT_THAT(record.not_searched,
              ElementsAre(io::Omission{box(0, 10'000, 1000, 1001), "channels"},
                          io::Omission{box(0, 10'000, 1000, 1400), "pixels", false, 0.01}));
  EXPECT_THAT(record.searched, ElementsAre(box(0, 10'000, 1001, 1400)));
}

TEST(Coverage, OfVoltagesKeepsABlockThatLacksOnePolarization) {
  const io::Omission dead{{.polarization = 1, .end_s = 10}, "dead"};
  const io::InputRecord record = covered(std::vector(4, lacking({dead})), {}, false);
  EXPECT_THAT(record.searched, ElementsAre(box(0, 10, 1000, 1400)));
  EXPECT_THAT(record.not_searched, ElementsAre(io::Omission{{0, 1, 0, 0, 10, 1000, 1400}, "dead"}));
}

TEST(Coverage, OfVoltagesJoinsBlocksAndKeepsAFlawOutsideTheSelection) {
  const io::Omission damage{{.start_s = 1, .end_s = 2}, "a bad block", true};
  std::vector<Report> reports(4, lacking({damage}));
  reports.resize(12);
  const io::InputRecord record = covered(reports, {.time_s = Range{5, 25}}, false);
  EXPECT_THAT(record.searched, ElementsAre(box(5, 25, 1000, 1400)));
  EXPECT_THAT(record.not_searched,
              ElementsAre(io::Omission{box(1, 2, 1000, 1400), "a bad block", true}));
}

}  // namespace
}  // namespace multibeam::run
