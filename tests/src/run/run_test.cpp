#include <gmock/gmock.h>

#include <cmath>
#include <fstream>

#include "io/error.h"
#include "src/run/journal.h"
#include "src/run/range_text.h"
#include "src/run/run.h"
#include "tests/support/paths.h"

namespace multibeam::run {
namespace {

TEST(Memory, IsTheLeastLimitOnTheWayUpFromTheCgroup) {
  const test::ScratchDir root;
  const auto write = [&](const std::string& name, const char* text) {
    create_directories((root / name).parent_path());
    std::ofstream{root / name} << text << '\n';
  };
  const std::int64_t machine_bytes = machine_memory_bytes(root / "");
  write("proc/self/cgroup", "0::/job/step");
  write("sys/fs/cgroup/job/step/memory.max", "max");
  EXPECT_EQ(machine_memory_bytes(root / ""), machine_bytes);
  write("sys/fs/cgroup/job/memory.max", "5000000");
  EXPECT_EQ(machine_memory_bytes(root / ""), 5000000);
  write("proc/self/cgroup", "3:cpu:/other\n2:memory:/job");
  write("sys/fs/cgroup/memory/job/memory.limit_in_bytes", "7000000");
  EXPECT_EQ(machine_memory_bytes(root / ""), 7000000);
  write("proc/self/cgroup", "2:memory:/job/pod.slice:cri-containerd:1f");
  write("sys/fs/cgroup/memory/job/pod.slice:cri-containerd:1f/memory.limit_in_bytes", "6000000");
  EXPECT_EQ(machine_memory_bytes(root / ""), 6000000);
}

TEST(Cores, AreNoMoreThanTheCgroupPaysFor) {
  const test::ScratchDir root;
  create_directories(root / "proc/self");
  create_directories(root / "sys/fs/cgroup/job");
  const int all = usable_cores(nullptr, root / "");
  std::ofstream{root / "proc/self/cgroup"} << "0::/job\n";
  std::ofstream{root / "sys/fs/cgroup/job/cpu.max"} << "max 100000\n";
  EXPECT_EQ(usable_cores(nullptr, root / ""), all);
  std::ofstream{root / "sys/fs/cgroup/job/cpu.max"} << "50000 100000\n";
  EXPECT_EQ(usable_cores(nullptr, root / ""), 1);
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
    return device::TimeSpan{Time{std::chrono::milliseconds{begin_ms}},
                            Time{std::chrono::milliseconds{end_ms}}};
  };
  device::Profile profile;
  profile.add_uploads({span(0, 10), span(20, 30)}, {span(22, 26), span(10, 24), span(29, 40)});
  EXPECT_NEAR(profile.transfer_hidden().value_or(0), 0.35, 1e-12);
}

// Each task gives one row, whose power is the task's number. It counts its workers' preparations.
class EndlessSearch final : public Search {
 public:
  mutable int preparations = 0;

  [[nodiscard]] const std::vector<Source>& sources() const override { return sources_; }
  [[nodiscard]] std::int64_t tasks() const override { return 1; }
  [[nodiscard]] Task task(std::int64_t /*id*/) const override { return {}; }
  void add_trials(std::int64_t /*id*/, const io::Region& /*kept*/,
                  io::InputRecord& /*record*/) const override {}
  [[nodiscard]] const ResourcePlan& plan() const override { return plan_; }
  [[nodiscard]] Forecast forecast(
      const std::function<bool(std::int64_t)>& /*to_do*/) const override {
    return {};
  }
  [[nodiscard]] std::unique_ptr<Workers> make_workers(std::optional<int> /*gpu*/) const override {
    return std::make_unique<Counting>(preparations);
  }

 private:
  struct Counting final : Workers {
    explicit Counting(int& count) : preparations{count} {}
    void prepare(std::int64_t /*task*/) override { ++preparations; }
    std::vector<Job> load(std::span<const std::int64_t> tasks,
                          const std::stop_token& /*stop*/) override {
      const auto power = static_cast<double>(tasks.front());
      return {{[power](int, auto) { return std::vector{Report{.rows = {{.power = power}}}}; }}};
    }
    [[nodiscard]] device::Profile profile() const override { return {}; }
    int& preparations;
  };

  std::vector<Source> sources_{1};
  ResourcePlan plan_{{.workers = 3}};
};

TEST(Runner, KeepsItsWorkersWhileTasksAreAdded) {
  const EndlessSearch search;
  const Observer observer;
  const io::RunRecord record{.inputs = {{}}};
  run::Run run{search, {}, observer, {0, 0}, record, {}};
  for (std::int64_t end = 5; end <= 500; end += 5) {
    run.add_tasks(end);
    run.finish_tasks();
    ASSERT_EQ(run.result_of({end - 5, end}, record).detections.at(4).power, end - 1);
  }
  EXPECT_EQ(run.write(record, Observer::ignore).detections, 500);
  EXPECT_EQ(search.preparations, 1);
}

TEST(Report, CarriesWidthsAndCombs) {
  const Report report =
      decode_report(encode({.rows = {{.width_hz = 200, .lines = 7, .spacing_hz = 50}},
                            .best = {{.width_hz = 3, .lines = 2, .spacing_hz = 9}}}));
  const auto shape_of = [](const io::Detection& row) {
    return std::tuple{row.width_hz, row.lines, row.spacing_hz};
  };
  EXPECT_THAT(shape_of(report.rows.at(0)), testing::FieldsAre(200, 7, 50));
  EXPECT_THAT(shape_of(report.best.at(0)), testing::FieldsAre(3, 2, 9));
}

TEST(Report, CarriesOrigins) {
  const Report report = decode_report(encode({.rows = {{.origin = io::Origin::follow_up}},
                                              .best = {{.origin = io::Origin::removed_line}}}));
  EXPECT_EQ(report.rows.at(0).origin, io::Origin::follow_up);
  EXPECT_EQ(report.best.at(0).origin, io::Origin::removed_line);
}

TEST(Report, CarriesTheBandsAndSharesOfOmissions) {
  const std::vector<io::Omission> omissions{{{.end_s = 9, .low_hz = 3, .high_hz = 4}, "channels"},
                                            {{.end_s = 9}, "pixels", false, 0.25}};
  EXPECT_EQ(decode_report(encode({.omissions = omissions})).omissions, omissions);
}

TEST(Journal, OfVersion3KeepsTheWorkOnVoltagesAndNoneOnFilterbanks) {
  const test::ScratchDir scratch;
  const std::filesystem::path path = scratch / "journal";
  const auto identity = [](const std::string& settings, const std::string& cut, bool of_power) {
    return Journal::Identity{.text = "the settings\t" + settings + "\nthe cut\t" + cut + "\n",
                             .of_filterbanks = of_power};
  };
  const auto resumed = [&](const Journal::Identity& now, int tasks) {
    return Journal{path, now, tasks, Journal::Start::resume};
  };
  resumed(identity("a", "9", true), 9).append(encode({{8, 0, true}}));
  EXPECT_THROW(resumed(identity("a", "2", true), 2), io::InputError);
  std::fstream{path} << "multibeam journal 3";

  EXPECT_TRUE(resumed(identity("a", "9", false), 9).has(8));
  EXPECT_THROW(resumed(identity("a", "2", false), 2), io::InputError);
  EXPECT_THROW(resumed(identity("b", "2", true), 2), io::InputError);
  {
    Journal anew = resumed(identity("a", "2", true), 2);
    EXPECT_TRUE(anew.was_outdated());
    anew.append(encode({{1, 0, true}}));
  }
  const Journal again = resumed(identity("a", "2", true), 2);
  EXPECT_FALSE(again.was_outdated());
  EXPECT_TRUE(again.has(1));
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
    Journal journal{whole, {"same"}, 2, Journal::Start::fresh};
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
    Journal journal{cut, {"same"}, 2, Journal::Start::resume};
    ASSERT_EQ(journal.has(0), size >= ends[0]);
    ASSERT_EQ(journal.has(1), size >= ends[1]);
    if (!journal.has(1)) {
      journal.append(report(1, 0, false));
      journal.append(report(1, 1, true));
    }
    std::vector<double> powers;
    journal.read(1, [&](Report&& part) { powers.push_back(part.rows.at(0).power); });
    ASSERT_THAT(powers, testing::ElementsAre(10, 11));
  }
}

}  // namespace
}  // namespace multibeam::run
