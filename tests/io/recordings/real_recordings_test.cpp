// Public recordings, against what was measured in them with NumPy.
#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <numeric>

#include "io/error.h"
#include "src/cutout/part.h"
#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using testing::HasSubstr;
using testing::ThrowsMessage;

constexpr auto float_gaps = "drf_gaps/fc32_x8_n200_d3_10s_1000ms_c1";
constexpr auto integer_gaps = "drf_gaps/sc16_x1_n200_d3_10s_1000ms_c0";
constexpr auto kiwi = "wav_kiwi_dcf77/20171127T104156Z_77500_HB9RYZ_iq.wav";
constexpr auto puppi = "guppi_puppi/sample_puppi.raw";
constexpr auto beacon = "sigmf_v16/V16-beacon-NB-IoT-uplink.sigmf-meta";
constexpr auto fast = "sah_fast/workunit1.sah";

struct Truth {
  const char* name;
  double rate_hz;
  double center_hz;  // midway between the channels
  const char* start;
  std::int64_t samples;
  StreamIndex stream;
  std::int64_t index;
  Sample value;
};

constexpr std::array truths{
    Truth{"drf_grape", 10, 13.75e6, "2025-03-29 12:00", 108'000, {.channel = 6}, 0, {-13, 18}},
    Truth{"drf_westford", 2.5e6, 1024e6, "2024-06-27 14:49", 937'500, {}, 312'500, {9, 10}},
    Truth{float_gaps,
          200.0 / 3,
          0,
          "2014-03-09 12:30:30",
          934,
          {},
          0,
          {-1.9647697e-31F, -1.2709164e-24F}},
    Truth{integer_gaps, 200.0 / 3, 0, "2014-03-09 12:30:30", 798, {}, 166, {-23024, 16370}},
    Truth{"drf_b210_noise", 1e4, 440e6, "2019-08-29 19:08:20", 10'000, {}, 1, {19, 27}},
    Truth{beacon, 640e3, 832'344'126, "2025-11-15 17:34:32.232", 512'000, {}, 0, {-5, -1}},
    Truth{puppi, 250, 356.6875e6, "2018-01-14 14:11:33", 3904, {.polarization = 1}, 1, {21, -1}},
    Truth{puppi, 250, 356.6875e6, "2018-01-14 14:11:33", 3904, {.channel = 1}, 0, {-32, -10}},
    Truth{puppi, 250, 356.6875e6, "2018-01-14 14:11:33", 3904, {}, 960, {-2, 17}},
    Truth{kiwi, 12'001.1321, 77'500, "2017-11-27 10:41:55.953", 353'792, {}, 512, {-6429, 1896}},
    Truth{
        fast, 15'258.7890625, 1'466'674'804.6875, "2023-06-13 00:05:41", 1 << 20, {}, 0, {14, -21}},
};

std::vector<Sample> read(Recording& recording, StreamIndex stream, std::int64_t first,
                         std::int64_t count) {
  std::vector<Sample> samples(count);
  recording.read(stream, first, samples);
  return samples;
}

// Bit for bit, so that NaN equals NaN.
bool same(const std::vector<Sample>& one, const std::vector<Sample>& other) {
  return one.size() == other.size() &&
         std::memcmp(std::as_bytes(std::span{one}).data(), std::as_bytes(std::span{other}).data(),
                     one.size() * sizeof(Sample)) == 0;
}

class RealRecordings : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(folder_)) GTEST_SKIP() << "no recordings in " << folder_;
  }

  const fs::path folder_ = test::data_dir() / "recordings";
  const test::ScratchDir scratch_;
};

TEST_F(RealRecordings, GiveTheirMeasuredFactsAndSoDoTheirCopies) {
  for (const Truth& truth : truths) {
    SCOPED_TRACE(truth.name);
    const std::shared_ptr original = open_recording(folder_ / truth.name);
    EXPECT_TRUE(cutout::save(cutout::Part{source::open_source(original, {}, source::Retunes::kept)},
                             scratch_ / "copy.h5", true)
                    .empty());
    const auto copy = open_recording(scratch_ / "copy.h5");
    for (Recording* recording : {original.get(), copy.get()}) {
      const RecordingInfo& info = recording->info();
      // The truths are given to these digits.
      EXPECT_NEAR(info.sample_rate_hz, truth.rate_hz, 1e-4);
      EXPECT_NEAR(std::midpoint(info.center_frequency_hz.front(), info.center_frequency_hz.back()),
                  truth.center_hz, 0.5);
      EXPECT_NEAR(seconds_between(info.start_time.value_or(UtcTime{}), parse_time(truth.start)), 0,
                  5e-4);
      ASSERT_EQ(info.samples, truth.samples);
      EXPECT_EQ(read(*recording, truth.stream, truth.index, 1)[0], truth.value);
    }
    EXPECT_TRUE(same(read(*copy, truth.stream, 0, truth.samples),
                     read(*original, truth.stream, 0, truth.samples)));
    EXPECT_EQ(time_span_s(copy->info()), time_span_s(original->info()));
    EXPECT_EQ(copy->info().warnings, original->info().warnings);
  }
}

TEST_F(RealRecordings, BothWaysOfStoringGapsGiveTheSameRuns) {
  for (const char* name : {float_gaps, integer_gaps}) {
    const auto recording = open_recording(folder_ / name);
    const RecordingInfo& info = recording->info();
    const std::vector<Sample> samples = read(*recording, {}, 0, info.samples);
    std::vector<bool> present(1000);
    for (std::int64_t i = 0; i < info.samples; ++i) {
      const Segment& segment =
          std::ranges::upper_bound(info.segments, i, {}, &Segment::sample_start)[-1];
      present.at(std::lround(segment.time_s * info.sample_rate_hz) + i - segment.sample_start) =
          !std::isnan(samples[i].real()) || !std::isnan(samples[i].imag());
    }
    for (int i = 0; i < 1000; ++i) {
      EXPECT_EQ(present[i],
                i <= 165 || (i >= 233 && i <= 299) || (i >= 433 && i <= 459) || i >= 462)
          << name << i;
    }
  }
  EXPECT_TRUE(std::isnan(read(*open_recording(folder_ / "drf_b210_noise"), {}, 0, 1)[0].real()));
}

TEST_F(RealRecordings, PowerAndHeadersAloneAreRefused) {
  for (const auto& refused :
       {std::pair{"power_filterbank/sample.fil", "power, not voltages"},
        {"power_lofar/L63876_SAP000_B000_S0_P000_bf.h5", "power, not voltages"},
        {"power_lofar/L63876_SAP000_B000_S0_P000_bf.raw", "power, not voltages"},
        {"guppi_headers/sample_blc.raw", "no usable samples"},
        {"guppi_headers/sample_vegas.raw", "no usable samples"},
        {"../workunits/short_0009.result.sah", "result of a search"}}) {
    EXPECT_THAT([&] { open_recording(folder_ / refused.first); },
                ThrowsMessage<InputError>(HasSubstr(refused.second)));
  }
  const RecordingInfo header = inspect_recording(folder_ / "guppi_headers/sample_blc.raw")->info();
  EXPECT_EQ(header.sample_rate_hz, 2'929'687.5);
  EXPECT_THAT(iso_text(header.start_time.value_or(UtcTime{})),
              HasSubstr("2024-11-17T02:05:19.784"));
}

TEST_F(RealRecordings, AFolderListsEachRecordingOnce) {
  std::vector<fs::path> names;
  for (const fs::path& path : list_recordings({folder_, folder_ / beacon}))
    names.push_back(path.lexically_relative(folder_));
  // The folder gains files for other tests.
  const auto names_in = [&](std::string_view start) {
    std::vector<fs::path> some = names;
    std::erase_if(some, [&](const fs::path& name) { return !name.string().starts_with(start); });
    return some;
  };
  using testing::ElementsAre;
  EXPECT_TRUE(std::ranges::is_sorted(names));
  EXPECT_THAT(names_in("drf"),
              ElementsAre("drf_b210_noise", "drf_gaps", "drf_grape", "drf_westford"));
  EXPECT_THAT(names_in("guppi"),
              ElementsAre("guppi_headers/sample_blc.raw", "guppi_headers/sample_vegas.raw", puppi));
  EXPECT_THAT(names_in("power"), ElementsAre("power_filterbank/sample.fil",
                                             "power_lofar/L63876_SAP000_B000_S0_P000_bf.h5",
                                             "power_lofar/L63876_SAP000_B000_S0_P000_bf.raw"));
  EXPECT_THAT(names_in("h5"),
              ElementsAre("h5_bitshuffle/sample.h5", "h5_bitshuffle/voyager_hit2.h5"));
  EXPECT_THAT(names_in("s"), ElementsAre(fast, beacon));
  EXPECT_THAT(names_in("wav"), ElementsAre(kiwi));
  EXPECT_THROW(list_recordings({scratch_.path()}), InputError);
}

TEST_F(RealRecordings, AWorkUnitKeepsItsHeaderAndTakesOverrides) {
  const std::shared_ptr unit = open_recording(folder_ / "../workunits/berkeley_reference.sah");
  cutout::save(cutout::Part{source::open_source(unit)}, scratch_ / "copy.h5", false);
  const auto header_of = [&](const RecordingOverrides& overrides) {
    return open_recording(scratch_ / "copy.h5", overrides)
        ->info()
        .work_unit.value_or(WorkUnitHeader{});
  };
  const WorkUnitHeader header = header_of({});
  EXPECT_THAT(header, testing::Field(&WorkUnitHeader::name, "reference.wu"));
  EXPECT_EQ(header.angle_range_deg, 0.775);
  EXPECT_EQ(header.julian_date, 2451606.85836);
  EXPECT_EQ(header.ifft_len, 8);
  EXPECT_EQ(header.center_hz, 1418920288.09);
  EXPECT_NEAR(pointing_at(header, 2.16).ra_hours, 14.8545, 1e-6);  // midway between two entries
  EXPECT_EQ(header_of({.center_frequency_hz = 1e9}).base_hz, 1e9);
  EXPECT_EQ(header_of({.slew_deg_s = 0}).angle_range_deg, 0);
}

// What is read from a cut recording is either right or refused, and a shorter one says so.
void expect_honest(const fs::path& path, const RecordingInfo& whole,
                   const std::vector<Sample>& all) {
  try {
    const auto cut = open_recording(path);
    const RecordingInfo& info = cut->info();
    if (info.samples != whole.samples || info.center_frequency_hz != whole.center_frequency_hz) {
      EXPECT_NE(info.warnings, whole.warnings);
    }
    // A GUPPI block that has become the last gives its own copy of the overlap.
    const std::int64_t count = info.samples - (info.format == "GUPPI RAW" ? 64 : 0);
    const std::vector<Sample> samples = read(*cut, {}, 0, count);
    ASSERT_LE(count, whole.samples);
    EXPECT_TRUE(same(samples, {all.begin(), all.begin() + count}));
  } catch (const InputError& error) {
    EXPECT_THAT(error.what(), HasSubstr(path.parent_path().string()));
    EXPECT_THAT(error.what(), testing::Not(HasSubstr("\n")));
  }
}

TEST_F(RealRecordings, CutAtTwentyPlacesTheyAreRefusedOrMarkedAsPartial) {
  for (const fs::path name :
       {"drf_grape", "drf_westford", "drf_b210_noise", integer_gaps, beacon, puppi, kiwi, fast}) {
    const fs::path top = *name.begin();
    fs::copy(folder_ / top, scratch_ / top, fs::copy_options::recursive);
    const auto whole = open_recording(folder_ / name);
    const std::vector<Sample> all = read(*whole, {}, 0, whole->info().samples);
    const fs::path own = fs::is_directory(scratch_ / name) ? name : top;
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator{scratch_ / own}) {
      fs::permissions(entry, fs::perms::owner_write, fs::perm_options::add);
      if (entry.is_directory()) continue;
      const std::uintmax_t size = entry.file_size();
      for (int twentieths = 19; twentieths >= 0; --twentieths) {
        SCOPED_TRACE(entry.path().string() + " cut at " + std::to_string(twentieths) + "/20");
        fs::resize_file(entry, size * twentieths / 20);
        expect_honest(scratch_ / name, whole->info(), all);
      }
      fs::copy_file(folder_ / entry.path().lexically_relative(scratch_.path()), entry,
                    fs::copy_options::overwrite_existing);
    }
  }
}

}  // namespace
}  // namespace multibeam::io
