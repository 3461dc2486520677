#include "io/error.h"
#include "tests/src/spectra/searching.h"
#include "tests/support/paths.h"

namespace multibeam::spectra {
namespace {

using testing::HasSubstr;
using testing::ThrowsMessage;

class SearchTest : public Searching {};

TEST_P(SearchTest, MeasuresTonesAtEveryDriftAndAtTheBandsEdges) {
  std::vector<Tone> tones{{-32'700 * channel_hz, 0, 20}, {91'000, 1, 20}};
  double offset_hz = -25'000 * channel_hz;
  for (const double drift_hz_s : {0.0, 0.03, -0.1, 0.25, -0.5, 1.0, -2.0, 4.0, -7.0, 10.0}) {
    tones.push_back({offset_hz, drift_hz_s, 20});
    offset_hz += 5'300 * channel_hz;
  }
  const Rows rows = search(simulated(small_band, tones));
  expect_each_once(rows, tones);
  for (const io::Detection& row : rows) {
    EXPECT_NEAR(row.snr, 20, 5) << row.drift_hz_s;  // a tone adds noise of its own
    EXPECT_GT(row.steadiness, 0.7);
  }
  EXPECT_EQ(std::ranges::count(rows, 0.0, &io::Detection::drift_hz_s), 2);
}

TEST_P(SearchTest, TakesAnyNumberOfRows) {
  settings("carrier_thresh = 25\nmax_drift_hz_s = 1");
  for (const int rows : {2, 3, 17, 59, 260}) {
    const std::vector<Tone> tones{{-5000, 0.9, 30, rows}, {4000, -0.2, 30, rows}};
    const Rows found = search(simulated(
        fmt::format("[filterbank]\nchannels_per_coarse = 8192\nrows = {}\n", rows), tones));
    expect_each_once(found, tones);
    for (const io::Detection& row : found) EXPECT_NEAR(row.snr, 30, 7) << rows << " rows";
  }
}

TEST_P(SearchTest, FindsAWeakToneBesideAStrongOne) {
  for (const double drift_hz_s : {0.0, -0.38, 3.0}) {
    const std::vector<Tone> tones{{20'001, drift_hz_s, 10'000}, {20'101, drift_hz_s + 0.02, 12}};
    expect_each_once(search(simulated(small_band, tones)), tones);
  }
}

TEST_P(SearchTest, FindsTonesThatCross) {
  const std::vector<Tone> tones{
      {9000, 0.5, 12}, {9020, -1, 12}, {-30'000, 0.1, 10'000}, {-30'010, 2, 12}};
  expect_each_once(search(simulated(small_band, tones)), tones);
}

TEST_P(SearchTest, ReportsAWanderingOrBriefLineOnce) {
  const std::string line = "[[signal]]\nkind = 'tone'\noffset_hz = 5000\n";
  for (const char* keys : {"cn0_hz = 300\nwander_hz = 10\nwander_s = 200\n",
                           "cn0_hz = 300\nwander_hz = 20\nwander_s = 5\n",
                           "cn0_hz = 300\nstart_s = 100\nend_s = 130\n"}) {
    EXPECT_EQ(search(simulated(std::string{small_band} + line + keys)).size(), 1) << keys;
  }
}

TEST_P(SearchTest, FollowsTracksAcrossSeamsHoweverTheWorkIsSplit) {
  // Slabs meet every 2^20 channels, and coarse channels every 2^19.
  constexpr double seam_hz = (0x1p20 + 0.5) * channel_hz;
  const std::vector<Tone> tones{{seam_hz, 8, 15},
                                {channel_hz / 2, 0, 40},
                                {700, -9, 15},
                                {-seam_hz + channel_hz, -0.3, 3000},
                                {0x1p19 * channel_hz, 5, 15}};
  const auto filterbank =
      simulated("[filterbank]\nchannels_per_coarse = 524288\ncoarse_channels = 8\n", tones);
  settings("carrier_thresh = 28");
  const Rows whole = search(filterbank);
  expect_each_once(whole, tones);
  EXPECT_EQ(outcome.blocks, 4);

  Rows joined;
  request.resources.threads = 1;
  for (request.shard = {0, 2}; request.shard.index < 2; ++request.shard.index) {
    std::ranges::copy(search({.filterbank = filterbank}, "cpu"), std::back_inserter(joined));
  }
  ASSERT_EQ(joined.size(), whole.size());
  for (std::size_t row = 0; row < whole.size(); ++row) {
    EXPECT_EQ(joined[row].frequency_hz, whole[row].frequency_hz);
    EXPECT_EQ(joined[row].drift_hz_s, whole[row].drift_hz_s);
    EXPECT_EQ(joined[row].snr, whole[row].snr);
  }
}

TEST_P(SearchTest, NoiseGivesAsManyRowsAsItsTrialsSay) {
  settings("carrier_thresh = 13.5");
  for (const char* noise : {"[filterbank]\n",
                            "polarizations = 1\n[filterbank]\nspectra = 1\n"
                            "resolution_hz = 0.39\n"}) {
    const Rows rows = search(simulated(std::string{noise} + "channels_per_coarse = 262144\n"));
    const double expected = outcome.record.inputs[0].carrier_trials * std::exp(-13.5);
    EXPECT_GT(expected, 50);
    EXPECT_NEAR(std::log2(static_cast<double>(rows.size()) / expected), 0, 1) << noise;
  }
}

TEST_P(SearchTest, StepsHumpsAndGapsInTheNoiseAreNoSignals) {
  settings("carrier_thresh = 24\nmax_width_hz = 1000");
  const std::vector<Tone> tones{{-50'000, 2, 15}};
  const Rows rows = search_changed(
      *simulated(small_band, tones), [](std::int64_t row, std::int64_t channel, float& power) {
        const auto place = static_cast<double>(channel);
        if (channel > 10'300) power *= 3;
        power *= static_cast<float>(1 + 2 * std::exp(-std::pow((place - 20'000) / 400, 2)));
        if (row == 3) power *= 50;
        if (row == 9 || (channel > 30'100 && channel < 33'333)) power = 0;
        if (channel % 1001 == 0 && row == 5) power = std::numeric_limits<float>::quiet_NaN();
      });
  expect_each_once(rows, tones);
}

TEST_P(SearchTest, FindsAToneThatEntersOrLeavesTheBand) {
  const auto filterbank = simulated("[filterbank]\nchannels_per_coarse = 256\nrows = 600\n");
  settings("carrier_thresh = 24\nmax_drift_hz_s = 0.3");
  for (const int first_row : {0, 500}) {
    const Rows rows = search_changed(*filterbank, [&](auto row, auto channel, float& power) {
      if (channel == (first_row == 0 ? 156 + row : row - first_row)) power *= 1.3F;
    });
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0].drift_hz_s, -channel_hz / row_s, 0.005);
    EXPECT_NEAR(rows[0].time_s / row_s, first_row + 50, 2);
    EXPECT_NEAR(rows[0].duration_s / row_s, 100, 2);
    EXPECT_NEAR(rows[0].snr, 29, 4);
  }
}

TEST_P(SearchTest, NoRowLiesFarPastTheDriftLimit) {
  settings("carrier_thresh = 24\nmax_drift_hz_s = 0.001");
  const Rows rows =
      search_changed(*simulated("[filterbank]\nchannels_per_coarse = 1024\n"),
                     [](auto row, auto channel, float& power) {
                       if (channel == (row < 8 ? 300 : 301) || channel == 700 + 2 * row) power *= 3;
                     });
  ASSERT_EQ(rows.size(), 1);
  EXPECT_LE(std::abs(rows[0].drift_hz_s), 0.00101);
}

TEST_P(SearchTest, SnrTakesThePlaceOfTheChance) {
  settings("carrier_snr = 25");
  const std::vector<Tone> tones{{9000, 0.5, 35}, {-9000, 0.5, 18}};
  expect_each_once(search(simulated(small_band, tones)), {tones[0]});
}

TEST_P(SearchTest, SaysWhatItCannotSearch) {
  const auto filterbank = simulated("[filterbank]\nchannels_per_coarse = 4096\n");
  EXPECT_THAT(search_changed(*filterbank, [](auto, auto, float& power) { power = 1; }),
              testing::IsEmpty());
  EXPECT_THAT(outcome.record.inputs[0].not_searched.at(0).reason, HasSubstr("constant"));

  const auto refuses = [&](const std::string& words) {
    EXPECT_THAT([&] { search(filterbank); }, ThrowsMessage<io::InputError>(HasSubstr(words)));
  };
  request.resources.memory_bytes = 1 << 20;
  refuses("raise `memory`");
  request.resources.memory_bytes = 0;
  request.selection.time_s = {1000, 2000};
  refuses("selected time");
  request.selection = {.frequency_hz = run::Range{1e9, 1.1e9}};
  refuses("miss its band");
  settings("kinds = ['pulse']");
  refuses("need voltages");
  settings("spike_thresh = 30");
  refuses("spike_thresh needs voltages");
}

TEST_P(SearchTest, FindsVoyager) {
  const std::filesystem::path folder = test::data_dir() / "recordings";
  if (!std::filesystem::exists(folder / "fil_voyager")) GTEST_SKIP() << "no reference data";
  settings("");
  for (const char* name : {"fil_voyager/voyager_hit2.fil", "h5_bitshuffle/voyager_hit2.h5"}) {
    const Rows rows = search(run::Input{folder / name});
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0].start_frequency_hz + rows[0].drift_hz_s * row_s / 2, 8419.2970283e6,
                channel_hz);
    EXPECT_NEAR(rows[0].drift_hz_s, -0.3785, 0.01);
  }
  for (const char* sideband : {"fil_voyager/voyager_hit0.fil", "fil_voyager/voyager_hit1.fil"}) {
    const Rows rows = search(run::Input{folder / sideband});
    ASSERT_EQ(rows.size(), 1);
    EXPECT_NEAR(rows[0].drift_hz_s, -0.377, 0.01);
  }
}

INSTANTIATE_TEST_SUITE_P(, SearchTest, testing::Values("cpu", "gpu"), device_name);

}  // namespace
}  // namespace multibeam::spectra
