#include "io/spectra/filterbank.h"

#include <gmock/gmock.h>

#include <numeric>
#include <random>
#include <thread>

#include "io/error.h"
#include "io/recording.h"
#include "io/spectra/bit_planes.h"
#include "io/spectra/writer.h"
#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

std::vector<float> all_of(const Filterbank& filterbank) {
  return filterbank.read({0, filterbank.info().channels, 0, filterbank.info().rows});
}

double sum_of(const std::vector<float>& power) {
  return std::accumulate(power.begin(), power.end(), 0.0);
}

class RealFilterbanks : public testing::Test {
 protected:
  void SetUp() override {
    if (!fs::exists(folder_ / "fil_voyager")) GTEST_SKIP() << "no test data in " << folder_;
  }

  const fs::path folder_ = test::data_dir() / "recordings";
};

TEST_F(RealFilterbanks, VoyagerIsTheSameInBothFormats) {
  const auto fil = open_filterbank(folder_ / "fil_voyager/voyager_hit2.fil");
  const auto h5 = open_filterbank(folder_ / "h5_bitshuffle/voyager_hit2.h5");
  for (const FilterbankInfo& info : {fil->info(), h5->info()}) {
    EXPECT_EQ(info.channels, 116);
    EXPECT_EQ(info.rows, 16);
    EXPECT_DOUBLE_EQ(info.first_channel_hz, 8419.297139625996e6);
    EXPECT_DOUBLE_EQ(info.channel_step_hz, -2.7939677238464355);
    EXPECT_DOUBLE_EQ(info.row_s, 18.253611008);
    EXPECT_EQ(info.channels_per_coarse, 0);
    EXPECT_THAT(iso_text(info.start_time.value_or(UtcTime{})), HasSubstr("2016-09-19T18:46:1"));
    EXPECT_NEAR(info.ra_deg.value_or(0), 17.1677733 * 15, 1e-6);
    EXPECT_NEAR(info.dec_deg.value_or(0), 12.183, 1e-6);
  }
  EXPECT_THAT(fil->read({0, 2, 0, 1}), ElementsAre(9391287296.0F, 11642952704.0F));
  EXPECT_EQ(all_of(*h5).back(), 11355236352.0F);
  EXPECT_EQ(all_of(*fil), all_of(*h5));
  EXPECT_THAT(open_filterbank(folder_ / "fil_voyager/voyager_hit0.fil")->read({0, 2, 0, 1}),
              ElementsAre(12375743488.0F, 11646029824.0F));
  EXPECT_THAT(open_filterbank(folder_ / "fil_voyager/voyager_hit1.fil")->read({0, 2, 0, 1}),
              ElementsAre(17897156608.0F, 15550541824.0F));
}

TEST_F(RealFilterbanks, ManyBitshuffledChunksGiveTheSamplesOfTheirSigprocFile) {
  const auto h5 = open_filterbank(folder_ / "h5_bitshuffle/sample.h5");
  const auto fil = open_filterbank(folder_ / "power_filterbank/sample.fil");
  const std::vector<float> power = all_of(*h5);
  EXPECT_EQ(power, all_of(*fil));
  EXPECT_EQ(power.front(), 688935.5F);
  EXPECT_EQ(power.back(), 343150.97F);
  EXPECT_NEAR(sum_of(power), 15865294499.3, 0.1);
  EXPECT_NEAR(fil->info().dec_deg.value_or(0), -28.3831, 1e-6);
  EXPECT_EQ(h5->read({250, 300, 7, 10}), fil->read({250, 300, 7, 10}));
}

TEST_F(RealFilterbanks, ParkesUnpacksFromTheLowBitsUp) {
  struct Truth {
    std::string name;
    std::vector<float> start, end;
    double sum;
  };
  for (const Truth& truth : {
           Truth{"8bit_1", {113, 136, 142, 92, 146, 148, 129, 151}, {140, 148, 134, 126}, 54370818},
           Truth{"4bit", {7, 8, 8, 5, 9, 9, 8, 9}, {8, 9, 8, 7}, 3198457},
           Truth{"1bit", {0, 1, 1, 0, 1, 1, 1, 1}, {1, 1, 1, 0}, 210845},
       }) {
    const auto file = open_filterbank(folder_ / ("fil_parkes/parkes_" + truth.name + ".fil"));
    EXPECT_EQ(file->read({0, 8, 0, 1}), truth.start);
    EXPECT_EQ(file->read({3, 5, 0, 1}), std::vector(truth.start.begin() + 3, truth.start.end()));
    EXPECT_EQ(file->read({828, 4, 511, 1}), truth.end);
    EXPECT_EQ(sum_of(all_of(*file)), truth.sum);
  }
}

TEST(BitPlanes, HoldEachBitWhereTheFormatSays) {
  std::mt19937 random{1};
  for (const std::size_t size : {1, 2, 4, 8}) {
    for (const std::size_t count : {8, 120, 128, 2056}) {
      std::vector<std::byte> elements(size * count);
      for (std::byte& byte : elements) byte = static_cast<std::byte>(random());
      std::vector<std::byte> expected(elements.size());
      for (std::size_t bit = 0; bit < 8 * elements.size(); ++bit) {
        const std::size_t place = bit % (8 * size) * count + bit / (8 * size);
        expected[place / 8] |= (elements[bit / 8] >> bit % 8 & std::byte{1}) << place % 8;
      }
      std::vector<std::byte> bytes = elements;
      std::vector<std::byte> scratch(bytes.size());
      to_bit_planes(bytes, size, scratch.data());
      EXPECT_EQ(bytes, expected) << count << " of " << size;
      from_bit_planes(bytes, size, scratch.data());
      EXPECT_EQ(bytes, elements) << count << " of " << size;
    }
  }
}

// Two chunks across, the second of them partial.
class WrittenFilterbank : public testing::TestWithParam<std::string> {
 protected:
  WrittenFilterbank() : power_(info_.channels * info_.rows) {
    std::iota(power_.begin(), power_.end(), 1.0F);
    write_filterbank(*filterbank_of(info_, power_), path_, false);
  }

  const FilterbankInfo info_{.channels = (1 << 20) + 1003,
                             .rows = 3,
                             .first_channel_hz = 1.5e9,
                             .channel_step_hz = -2,
                             .row_s = 0.5,
                             .start_time = parse_time("2024-05-06T07:08:09Z"),
                             .ra_deg = 14.999999999999,
                             .dec_deg = -0.51,
                             .source_name = "Proxima b"};
  std::vector<float> power_;
  const test::ScratchDir scratch_;
  const fs::path path_ = scratch_ / ("a." + GetParam());
};

TEST_P(WrittenFilterbank, KeepsItsDescription) {
  ASSERT_TRUE(is_filterbank(path_));
  const FilterbankInfo info = open_filterbank(path_)->info();
  EXPECT_EQ(info.rows, info_.rows);
  EXPECT_DOUBLE_EQ(info.frequency_hz(1e6), info_.frequency_hz(1e6));
  EXPECT_NEAR(to_mjd(info.start_time.value_or(UtcTime{})), 60436.297326388886, 1e-10);
  EXPECT_NEAR(info.ra_deg.value_or(0), 15, 1e-8);
  EXPECT_NEAR(info.dec_deg.value_or(0), -0.51, 1e-8);
  EXPECT_EQ(info.source_name, info_.source_name);
  EXPECT_THAT([&] { open_filterbank(path_, {.sample_rate_hz = 1}); },
              ThrowsMessage<InputError>(HasSubstr("only for voltages")));
}

TEST_P(WrittenFilterbank, GivesAnySlabToSeveralThreadsAtOnce) {
  const auto file = open_filterbank(path_);
  const auto original = filterbank_of(info_, power_);
  const auto compare_slabs = [&](unsigned seed) {
    std::mt19937 random{seed};
    for (int trial = 0; trial < 20; ++trial) {
      Slab slab{.channels = 1 + static_cast<std::int64_t>(random() % 9000),
                .first_row = trial % 2,
                .rows = 2};
      const std::int64_t last = info_.channels - slab.channels;
      slab.first_channel = trial % 3 == 0 ? last : static_cast<std::int64_t>(random() % last);
      const std::int64_t stride = slab.channels + 5;
      std::vector<float> read(2 * stride, -1);
      std::vector<float> expected = read;
      file->read(slab, read, stride);
      original->read(slab, expected, stride);
      EXPECT_TRUE(read == expected) << slab.first_channel << " + " << slab.channels;
    }
  };
  const std::jthread first{compare_slabs, 1};
  const std::jthread second{compare_slabs, 2};
  EXPECT_TRUE(all_of(*file) == power_);
  EXPECT_THROW(std::ignore = file->read({1, info_.channels, 0, 1}), std::out_of_range);
}

TEST_P(WrittenFilterbank, SaysWhenItWasCut) {
  const auto opened_before = open_filterbank(path_);
  fs::resize_file(path_, fs::file_size(path_) * 3 / 4);
  EXPECT_THROW(all_of(*opened_before), InputError);
  if (GetParam() == "h5") return;  // the library keeps an open file's old length
  const FilterbankInfo info = open_filterbank(path_)->info();
  EXPECT_EQ(info.rows, 2);
  EXPECT_THAT(info.warnings, ElementsAre(HasSubstr("row 2 is cut short")));
  fs::resize_file(path_, 100);
  EXPECT_THAT([&] { open_filterbank(path_); },
              ThrowsMessage<InputError>(HasSubstr("inside its header")));
}

INSTANTIATE_TEST_SUITE_P(Formats, WrittenFilterbank, testing::Values("fil", "h5"));

}  // namespace
}  // namespace multibeam::io
