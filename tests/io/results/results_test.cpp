#include "io/results/results.h"

#include <fmt/format.h>
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>

#include "io/error.h"
#include "io/results/columns.h"
#include "io/results/summary.h"
#include "io/settings/presets.h"
#include "io/text.h"
#include "io/time.h"
#include "tests/support/paths.h"
#include "tests/support/properties.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::ThrowsMessage;

auto refuses_with(const std::string& words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

void write_text(const fs::path& path, std::string_view text) {
  std::ofstream{path, std::ios::binary} << text;
}

// Every field exactly, in a form that compares NaN as equal and prints.
std::string text_of(const Detection& row) {
  std::string text;
  for (const Column& column : detection_layout().columns) {
    text +=
        (column.text != nullptr ? column.text(row) : fmt::format("{}", column.number(row))) + ' ';
  }
  for (const int point : row.profile) text += std::to_string(point) + ',';
  return text + '\n';
}

std::string text_of(const Result& result) {
  std::string text = to_json_text(result.record);
  for (const Detection& row : result.detections) text += text_of(row);
  for (const auto& row : result.best) text += row ? text_of(*row) : "none\n";
  return text;
}

Detection tone(double frequency_hz, double power = 30) {
  return {.time_s = 10,
          .frequency_hz = frequency_hz + 5,
          .start_frequency_hz = frequency_hz,
          .drift_hz_s = 0.5,
          .fft_length = 1024,
          .bandwidth_hz = 8,
          .power = power,
          .duration_s = 0.125,
          .score = power};
}

Result small_result() {
  InputRecord input{
      .info = {.path = "/data/night.h5",
               .sample_rate_hz = 8192,
               .center_frequency_hz = {1420e6},
               .beams = {{"=1+1", 257.5, -12.25}, {"second"}},
               .samples = 1 << 20,
               .start_time = parse_time("2025-01-01T00:00:00.123456789Z"),
               .source_name = "Gaia: \"DR3\"\n12"},
      .overrides = {.datatype = "ci16", .swap_iq = true},
      .workloads = {{preset("full"), 1 << 20, 8192, 1, 0, 0.05, seti_at_home_rules, 1.5}},
      .searched = {{.end_s = 128, .high_hz = std::numeric_limits<double>::infinity()}},
      .not_searched = {{{.beam = 1}, "a dead beam", false}}};
  Result result{.record = {.program_version = "1.2.3",
                           .settings = preset("deep"),
                           .inputs = {input},
                           .masks = {"/data/gps.csv"}},
                .detections = {tone(1420e6), tone(1420e6 + 100.001)}};
  Detection& pulse = result.detections.back();
  pulse.kind = Kind::pulse;
  pulse.profile_bins = 3;
  pulse.profile = {0, 255, 7};
  result.best[index_of(Kind::pulse)] = pulse;
  return result;
}

Detection any_row() {
  Detection row{.kind = *rc::gen::elementOf(all_kinds), .beam = *rc::gen::inRange(0, 2)};
  row.origin = *rc::gen::element(Origin::detector, Origin::removed_line, Origin::follow_up);
  row.polarization = *rc::gen::inRange(-1, 2);
  row.fft_length = *rc::gen::inRange<std::int64_t>(0, std::int64_t{1} << 50);
  row.merged = *rc::gen::inRange<std::int64_t>(1, std::int64_t{1} << 50);
  for (const Column& column : detection_layout().columns) {
    if (column.type != Column::Type::float64 || column.name == "profile_bins") continue;
    const bool applies = column.required || *rc::gen::arbitrary<bool>();
    column.set_number(row, applies ? *rc::gen::arbitrary<double>() / 3 : not_applicable);
  }
  row.profile = *rc::gen::arbitrary<std::vector<std::uint8_t>>();
  row.profile_bins = row.profile.empty() ? *rc::gen::inRange(0, 9) : std::ssize(row.profile);
  return row;
}

TEST(Record, StoresAnOmissionsShareOnlyIfItIsNotWhole) {
  RunRecord record = small_result().record;
  EXPECT_THAT(to_json_text(record), testing::Not(testing::HasSubstr("\"share\"")));
  record.inputs[0].not_searched.push_back({{.end_s = 128}, "blank pixels", false, 0.125});
  EXPECT_EQ(run_record_from_json(to_json_text(record), "text").inputs.at(0).not_searched,
            record.inputs[0].not_searched);
}

TEST(Record, TellsAnOmissionsBandAndShareOnlyIfTheyAreNotWhole) {
  const InputRecord input{.filterbank = FilterbankInfo{.channels = 1000, .channel_step_hz = -2}};
  Omission omission{{.end_s = 9, .low_hz = 1e9, .high_hz = 1e9 + 2000}};
  EXPECT_EQ(extent_text(omission, input), "0 to 9 s");
  omission.region.high_hz -= 2;
  EXPECT_EQ(extent_text(omission, input), "0 to 9 s, 1000.000000 to 1000.001998 MHz");
  omission.share = 0.0125;
  EXPECT_EQ(extent_text(omission, {}), "1.25% of 0 to 9 s");
}

TEST(Results, ReadBackExactly) {
  test::expect_property([] {
    const test::ScratchDir scratch;
    Result result = small_result();
    result.detections.resize(*rc::gen::inRange(0, 8));
    for (Detection& row : result.detections) row = any_row();
    const Detection best = any_row();
    result.best[index_of(best.kind)] = best;
    const fs::path path = scratch / *rc::gen::element("out.h5", "out.csv");
    write_result(path, result, false);
    RC_ASSERT(text_of(read_result(path)) == text_of(result));
  });
}

class EachFormat : public testing::TestWithParam<const char*> {
 protected:
  test::ScratchDir scratch_;
  fs::path path_ = scratch_ / (std::string{"out."} + GetParam());
};

INSTANTIATE_TEST_SUITE_P(Results, EachFormat, testing::Values("h5", "csv"));

TEST_P(EachFormat, KeepsRowsAndProfilesAcrossBuffers) {
  Result result = small_result();
  const Detection pulse = result.detections.back();
  for (int row = 0; row < 9001; ++row) {
    result.detections.push_back(row % 3 == 0 ? pulse : tone(row));
    if (row % 3 == 0) result.detections.back().profile[0] = row % 251;
  }
  write_result(path_, result, false);
  EXPECT_TRUE(text_of(read_result(path_)) == text_of(result));
  EXPECT_THAT(result_json(path_), HasSubstr("\"detections\": 9003"));
  EXPECT_THAT(describe_result(path_), HasSubstr("a dead beam"));
}

TEST_P(EachFormat, AnUnfinishedWriterLeavesTheOlderFile) {
  const Result older = small_result();
  write_result(path_, older, false);
  const auto files = [&] { return std::distance(fs::directory_iterator{scratch_.path()}, {}); };
  const auto before = files();
  create_result(path_, older.record, true)->add(std::vector(5000, tone(1)));
  EXPECT_THAT([&] { create_result(path_, older.record, false); }, refuses_with("`overwrite=true`"));
  EXPECT_EQ(files(), before);
  EXPECT_EQ(text_of(read_result(path_)), text_of(older));
}

TEST_P(EachFormat, RefusesARowThatPointsNowhere) {
  Result result = small_result();
  result.detections[1].beam = 2;
  write_result(path_, result, false);
  EXPECT_THAT([&] { read_result(path_); }, refuses_with("row 2 names a beam"));
}

TEST_P(EachFormat, RefusesAFileThatIsCutShort) {
  write_result(path_, small_result(), false);
  fs::resize_file(path_, fs::file_size(path_) - 20);
  EXPECT_THAT([&] { read_result(path_); }, refuses_with(path_.string()));
}

TEST(Results, RefusalsNameTheCause) {
  const test::ScratchDir scratch;
  const Result result = small_result();
  EXPECT_THAT([&] { write_result(scratch / "a.txt", result, false); }, refuses_with(".h5, .csv"));
  EXPECT_THAT([&] { write_result(scratch / "a.sah", result, false); }, refuses_with("work unit"));
  write_text(scratch / "a.dat", "# File ID: a.h5\n000001 -0.4 25\n");
  EXPECT_THAT([&] { read_result(scratch / "a.dat"); }, refuses_with("line 2"));
  write_text(scratch / "empty.h5", "");
  EXPECT_THAT([&] { read_result(scratch / "empty.h5"); }, refuses_with("is empty"));
  EXPECT_FALSE(is_result(scratch / "empty.h5"));
  write_result(scratch / "a.csv", result, false);
  write_text(scratch / "a.csv.json", R"({"format_version": 2})");
  EXPECT_THAT([&] { read_result(scratch / "a.csv"); }, refuses_with("newer multibeam"));
}

TEST(CsvResults, RefuseAProfileThatDoesNotFitItsBytes) {
  const test::ScratchDir scratch;
  write_result(scratch / "a.csv", small_result(), false);
  for (const std::string point : {"256", "-1", "2.1e76", "0.5"}) {
    write_text(
        scratch / "a.csv.json",
        R"({"format_version": 1, "best": [], "profiles": [{"row": 0, "power": 1, "points": [)" +
            point + "]}]}");
    EXPECT_THAT([&] { read_result(scratch / "a.csv"); },
                refuses_with("a.csv.json: the result is damaged"));
  }
}

TEST(CsvResults, HoldNoNameThatASpreadsheetCouldRun) {
  const test::ScratchDir scratch;
  write_result(scratch / "a.csv", small_result(), false);
  EXPECT_THAT(read_text_file(scratch / "a.csv"), Not(HasSubstr("=")));
  EXPECT_THAT(read_text_file(scratch / "a.csv.json"), HasSubstr("=1+1"));
}

TEST(CsvResults, ComeBackFromASpreadsheet) {
  const test::ScratchDir scratch;
  write_text(scratch / "a.csv",
             "\xEF\xBB\xBFMy hits;;\r\n\r\n"
             ";Power;Kind;time_s;frequency_hz;start_frequency_hz;drift_hz_s;fft_length;note\r\n"
             "0;24,5;Spike;1;1,42E+09;1420000000;-0,25;64,0;\"a \"\"b\"\";\r\nc\"\r\n;;;;\r\n");
  const Result result = read_result(scratch / "a.csv");
  ASSERT_EQ(result.detections.size(), 1);
  EXPECT_EQ(text_of(result.detections[0]), text_of(Detection{.time_s = 1,
                                                             .frequency_hz = 1.42e9,
                                                             .start_frequency_hz = 1.42e9,
                                                             .drift_hz_s = -0.25,
                                                             .fft_length = 64,
                                                             .power = 24.5,
                                                             .origin = Origin::unstated}));
}

TEST(DatResults, CarryEveryHitToTheHeadersStart) {
  const test::ScratchDir scratch;
  Result result = small_result();
  result.record.inputs.push_back(result.record.inputs[0]);
  result.record.inputs[1].info.start_time = parse_time("2025-01-01T00:01:40.123456789Z");
  result.detections = {tone(1420e6), tone(1420e6), tone(1420e6)};
  result.detections[1].kind = Kind::autocorr;
  result.detections[2].input = 1;
  write_result(scratch / "a.dat", result, false);
  const std::string text = read_text_file(scratch / "a.dat");
  const std::vector<std::string_view> lines = split(trim(text), '\n');
  ASSERT_EQ(lines.size(), 11);
  EXPECT_EQ(lines[3], "# Source:Gaia_ \"DR3\"_12");
  EXPECT_THAT(lines[4], HasSubstr("RA: 17h10m00.000s\tDEC: -12d15m00.000s"));
  EXPECT_THAT(lines[9], HasSubstr("0.500000\t 29.000000\t   1420.000000000"));
  EXPECT_THAT(lines[10], HasSubstr("1419.999950000"));
}

TEST(DatResults, ListAHitOfAnotherDayWhereItWasSeen) {
  const test::ScratchDir scratch;
  Result result = small_result();
  result.record.inputs.push_back(result.record.inputs[0]);
  result.record.inputs[1].info.start_time = parse_time("2025-01-02");
  result.detections = {tone(1420e6)};
  result.detections[0].input = 1;
  write_result(scratch / "a.dat", result, false);
  EXPECT_THAT(read_text_file(scratch / "a.dat"), HasSubstr("29.000000\t   1420.000000000"));
}

TEST(DatResults, GiveACandidateTheSnrOfOneBlock) {
  const test::ScratchDir scratch;
  Result result = small_result();
  result.record.inputs[0].workloads = {{.block_samples = 3200, .sample_rate_hz = 100}};
  result.detections = {{.kind = Kind::carrier, .bandwidth_hz = 2, .power = 4, .duration_s = 900}};
  write_result(scratch / "a.dat", result, false);
  EXPECT_THAT(read_text_file(scratch / "a.dat"), HasSubstr("\t 24.000000\t"));
}

TEST(SahResults, OfficialOnesAreWrittenBackLineForLine) {
  const test::ScratchDir scratch;
  const auto copy = [](TableReader& from, const fs::path& to) {
    copy_table(from, *create_result(to, from.record(), true));
  };
  int files = 0;
  for (const char* folder : {"quick", "workunits"}) {
    if (!fs::exists(test::data_dir() / folder)) GTEST_SKIP() << "no official results";
    for (const fs::path& path : fs::directory_iterator{test::data_dir() / folder}) {
      if (!path.string().ends_with(".result.sah")) continue;
      ++files;
      copy(*open_table(path), scratch / "a.h5");
      copy(*open_table(scratch / "a.h5"), scratch / "a.csv");
      copy(*open_table(scratch / "a.csv"), scratch / "a.sah");
      std::string official = read_text_file(path);
      // A best signal of all zeros means the same as none.
      for (std::size_t at = 0; (at = official.find(">\n  <peak_power>0<")) != std::string::npos;) {
        const std::size_t start = official.rfind('<', at);
        official.erase(start, official.find('\n', official.find("</best_", at)) + 1 - start);
      }
      const std::string ours = read_text_file(scratch / "a.sah");
      const std::vector<std::string_view> expected = split(official, '\n');
      const std::vector<std::string_view> written = split(ours, '\n');
      EXPECT_EQ(written.size(), expected.size()) << path;
      for (std::size_t line = 0; line < std::min(written.size(), expected.size()); ++line) {
        // An autocorrelation's detection_freq is derived anew, from a time that was rounded.
        if (line > 1 && expected[line - 2].starts_with("<delay>")) {
          const auto value = [](std::string_view tag) {
            return std::stod(std::string{tag.substr(16)});
          };
          ASSERT_NEAR(value(written[line]), value(expected[line]), 0.5) << path;
        } else {
          ASSERT_EQ(written[line], expected[line]) << path << ':' << line + 1;
        }
      }
    }
  }
  EXPECT_GT(files, 0);
}

class Shards : public testing::Test {
 protected:
  fs::path shard(int index, const char* extension = "h5", int count = 3) {
    Result result = small_result();
    result.record.shard = {index, count};
    result.record.inputs[0].searched = {{.start_s = index * 10.0, .end_s = index * 10.0 + 10}};
    result.detections = {tone(index)};
    result.best = {tone(index, index == 0 ? 25 : 40)};
    fs::path path = scratch_ / fmt::format("{}of{}.{}", index, count, extension);
    write_result(path, result, true);
    return path;
  }

  Result join(const std::vector<fs::path>& paths) {
    return read_result(*open_results(paths, warnings_));
  }

  test::ScratchDir scratch_;
  std::vector<std::string> warnings_;
};

TEST_F(Shards, BecomeTheirRunAgainInAnyOrder) {
  const Result run = join({shard(2), shard(0, "csv"), shard(1)});
  ASSERT_EQ(run.detections.size(), 3);
  for (int row = 0; row < 3; ++row) EXPECT_EQ(text_of(run.detections[row]), text_of(tone(row)));
  EXPECT_EQ(text_of(run.best[0].value_or(Detection{})), text_of(tone(1, 40)));
  EXPECT_EQ(run.record.shard, Shard{});
  ASSERT_EQ(run.record.inputs.size(), 1);
  EXPECT_EQ(run.record.inputs[0].workloads.at(0).blocks, 4.5);
  EXPECT_EQ(run.record.inputs[0].searched.size(), 3);
  EXPECT_EQ(run.record.inputs[0].not_searched.size(), 1);
  EXPECT_THAT(warnings_, ElementsAre());
}

TEST_F(Shards, AMissingOneIsNamedAndRecorded) {
  const Result run = join({shard(0), shard(2)});
  EXPECT_THAT(warnings_, ElementsAre(HasSubstr("shard 1/3 of its run is missing")));
  EXPECT_EQ(run.record.notes, warnings_);
}

TEST_F(Shards, ARepeatedOneIsRefused) {
  EXPECT_THAT(
      [&] {
        join({shard(0), shard(1), shard(1, "csv")});
      },
      refuses_with("shard 1/3 is repeated"));
  EXPECT_THAT([&] { join({shard(0, "h5", 1), shard(0, "csv", 1)}); }, refuses_with("repeated"));
}

TEST_F(Shards, OtherRunsAddTheirInputs) {
  Result other = small_result();
  other.record.inputs[0].info.path = "/data/day.h5";
  write_result(scratch_ / "other.h5", other, false);
  const Result both = join({shard(0, "h5", 1), scratch_ / "other.h5"});
  EXPECT_EQ(both.record.inputs.at(1).info.path, "/data/day.h5");
  EXPECT_EQ(both.detections.at(0).input, 0);
  EXPECT_EQ(both.detections.at(2).input, 1);
}

}  // namespace
}  // namespace multibeam::io
