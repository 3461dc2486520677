// One transmitter, one row: wide lines, combs and bursts.
#include "kernels/median.h"
#include "src/bench/crowded_band.h"
#include "tests/src/spectra/searching.h"

namespace multibeam::spectra {
namespace {

class LinesTest : public Searching {};

constexpr const char* coarse_channel = "[filterbank]\nchannels_per_coarse = 1048576\n";

// Its `sigmas` are right for a Gaussian line that is wider than its smear.
std::string line(double offset_hz, double width_hz, double sigmas,
                 const std::string& profile = "gaussian") {
  return fmt::format(
      "[[signal]]\nkind = 'tone'\noffset_hz = {}\ndrift_hz_s = 0.1\nwidth_hz = {}\n"
      "profile = '{}'\ncn0_hz = {}\n",
      offset_hz - 0.8 * row_s, width_hz, profile,
      sigmas * std::sqrt(1.5 * width_hz * channel_hz / (102 * 16)));
}

std::string comb(double offset_hz, int count, double spacing_hz, double drift_hz_s, double width_hz,
                 double cn0_hz) {
  return fmt::format(
      "[[signal]]\nkind = 'comb'\noffset_hz = {}\ncount = {}\nspacing_hz = {}\ndrift_hz_s = {}\n"
      "width_hz = {}\ncn0_hz = {}\n",
      offset_hz, count, spacing_hz, drift_hz_s, width_hz, cn0_hz);
}

// They fill the small band unevenly, and are smeared over 18 Hz in a row.
std::string drifting_lines(int count, double width_hz, double cn0_hz, const std::string& profile) {
  std::string scene = small_band;
  for (int index = 0; index < count; ++index) {
    scene += fmt::format(
        "[[signal]]\nkind = 'tone'\noffset_hz = {}\ndrift_hz_s = {}\nwidth_hz = {}\n"
        "profile = '{}'\ncn0_hz = {}\n",
        -80'000 + 160'000 * (index + index * index % 7 / 20.0) / count, index % 2 == 0 ? 1 : -1,
        width_hz, profile, cn0_hz);
  }
  return scene;
}

// Leaves the others, and gives these by their drift.
Rows take_combs(Rows& rows) {
  const auto first =
      std::ranges::stable_partition(rows, [](const auto& row) { return row.lines == 1; }).begin();
  Rows combs{first, rows.end()};
  rows.erase(first, rows.end());
  std::ranges::sort(combs, {}, &io::Detection::drift_hz_s);
  return combs;
}

TEST_P(LinesTest, AWideLineOfAnyShapeIsOneRowWithItsWidth) {
  settings("carrier_thresh = 26");
  const std::vector<double> widths_hz{10'000, 1500, 200, 40, 12};
  const auto offset_hz = [](std::size_t index) {
    return 1.1e6 - 5.3e5 * static_cast<double>(index);
  };
  for (const char* profile : {"gaussian", "lorentzian", "flat"}) {
    for (const double sigmas : {60, 3000}) {
      std::string scene = coarse_channel;
      for (std::size_t at = 0; at < widths_hz.size(); ++at) {
        scene += line(offset_hz(at), widths_hz[at], sigmas, profile);
      }
      const Rows rows = search(simulated(scene));
      ASSERT_EQ(rows.size(), widths_hz.size()) << profile << sigmas;
      for (std::size_t at = 0; at < widths_hz.size(); ++at) {
        EXPECT_NEAR(rows[at].frequency_hz - center_hz, offset_hz(at), widths_hz[at] / 10);
        EXPECT_NEAR(rows[at].width_hz / widths_hz[at], 1, 0.25) << profile << sigmas;
        const double cn0_hz = sigmas * std::sqrt(1.5 * widths_hz[at] * channel_hz / (102 * 16));
        EXPECT_NEAR((rows[at].power - 1) * rows[at].bandwidth_hz / cn0_hz, 1, 0.2)
            << profile << sigmas;
      }
    }
  }
}

TEST_P(LinesTest, ALineThatIsNarrowerThanItsSmearHasItsOwnWidth) {
  std::vector<double> widths_hz;
  for (const char* profile : {"gaussian", "lorentzian", "flat"}) {
    const Rows rows = search(simulated(drifting_lines(30, 10, 60, profile)));
    ASSERT_EQ(rows.size(), 30) << profile;
    for (const io::Detection& row : rows) widths_hz.push_back(row.width_hz);
  }
  // Without the FFT's sidelobes in the model, they come out 6% too wide.
  EXPECT_NEAR(kernels::median_of(widths_hz), 10, 0.3);
  for (const io::Detection& row : search(simulated(drifting_lines(30, 0, 60, "flat")))) {
    EXPECT_EQ(row.width_hz, 0);
  }
}

TEST_P(LinesTest, ABrightLineWithWideWingsKeepsItsDrift) {
  const Rows rows = search(simulated(drifting_lines(16, 100, 5000, "lorentzian")));
  ASSERT_EQ(rows.size(), 16);
  for (const io::Detection& row : rows) {
    EXPECT_NEAR(std::abs(row.drift_hz_s), 1, 0.05);
    EXPECT_NEAR(row.width_hz, 100, 25);
  }
}

TEST_P(LinesTest, AToneHasNoWidthAndAllItsPower) {
  const Rows rows = search(
      simulated(std::string{small_band} +
                "[[signal]]\nkind = 'tone'\noffset_hz = 5000\ndrift_hz_s = 0.2\ncn0_hz = 10\n"));
  ASSERT_EQ(rows.size(), 1);
  EXPECT_EQ(rows[0].width_hz, 0);
  EXPECT_NEAR((rows[0].power - 1) * rows[0].bandwidth_hz, 10, 0.5);
}

TEST_P(LinesTest, ABrightToneIsNotMeasuredAgainstItsOwnSkirt) {
  const Rows rows = search(
      simulated(std::string{small_band} +
                "[[signal]]\nkind = 'tone'\noffset_hz = 5000\ndrift_hz_s = 0.2\ncn0_hz = 3e4\n"));
  ASSERT_EQ(rows.size(), 1);
  EXPECT_NEAR((rows[0].power - 1) * rows[0].bandwidth_hz / 3e4, 1, 0.25);
}

TEST_P(LinesTest, MaxWidthLeavesOutWiderLines) {
  const std::vector<Tone> tones{{-30'000, 1, 15}};
  const auto filterbank =
      simulated(small_band + line(10'000, 50, 100) + line(40'000, 400, 100), tones);
  settings("carrier_thresh = 24\nmax_width_hz = 100");
  EXPECT_EQ(search(filterbank).size(), 2);
  settings("carrier_thresh = 24\nmax_width_hz = 0");
  expect_each_once(search(filterbank), tones);
}

TEST_P(LinesTest, AToneOnAWideLineKeepsItsRow) {
  for (const double width_hz : {3000, 200}) {
    const std::vector<Tone> tones{{20'000 + width_hz / 3, 0.2, 25}};
    Rows rows = search(simulated(small_band + line(20'000, width_hz, 100), tones));
    EXPECT_EQ(std::erase_if(rows, [](const auto& row) { return row.width_hz > 150; }), 1);
    expect_each_once(rows, tones);
  }
}

TEST_P(LinesTest, ACombOfTonesIsOneRow) {
  for (const auto& [count, spacing_hz] : {std::pair{12, 60.0}, {150, 1000.0}, {60, 2900.0}}) {
    const std::vector<Tone> tones{{-85'000 + 5.5 * spacing_hz, 0, 15}};
    Rows rows = search(simulated(small_band + comb(-85'000, count, spacing_hz, 0, 0, 10), tones));
    const Rows combs = take_combs(rows);
    ASSERT_EQ(combs.size(), 1) << spacing_hz;
    EXPECT_NEAR(combs[0].lines, 0.9 * count, 0.11 * count);  // some teeth are too weak
    EXPECT_NEAR(combs[0].spacing_hz, spacing_hz, 0.2);
    expect_each_once(rows, tones);
  }
}

TEST_P(LinesTest, SatellitesThatShareASpacingAreOneRowEach) {
  const std::vector<Tone> tones{{-40'350, 0.3, 14}, {7'500, -0.4, 14}, {52'100, 3, 20}};
  Rows rows = search(simulated(
      small_band + comb(-91'000, 182, 1000, -0.7, 50, 100) + comb(-90'700, 182, 1000, -0.2, 50, 20),
      tones));
  const Rows combs = take_combs(rows);
  ASSERT_EQ(combs.size(), 2);
  EXPECT_NEAR(combs[0].drift_hz_s, -0.7, 0.02);
  EXPECT_NEAR(combs[1].drift_hz_s, -0.2, 0.02);
  for (const io::Detection& row : combs) {
    EXPECT_NEAR(row.spacing_hz, 1000, 0.05);
    EXPECT_NEAR(row.lines, 170, 15);
    EXPECT_NEAR(row.width_hz, 50, 12);
  }
  expect_each_once(rows, tones);
}

TEST_P(LinesTest, TonesThatWerePlantedFarApartAreNoComb) {
  std::vector<Tone> tones;
  for (int index = -30; index < 30; ++index)
    tones.push_back({(index + 0.5) * 1024 * channel_hz, 0, 12});
  expect_each_once(search(simulated(small_band, tones)), tones);
}

TEST_P(LinesTest, BurstsAreNoTracks) {
  settings("carrier_thresh = 26");
  std::string scene = "[filterbank]\nchannels_per_coarse = 262144\n";
  for (int burst = 0; burst < 40; ++burst) {
    const int row = burst * 7 % 16;
    scene += fmt::format(
        "[[signal]]\nkind = 'tone'\noffset_hz = {}\nwidth_hz = 30e3\nprofile = '{}'\ncn0_hz = {}\n"
        "start_s = {}\nend_s = {}\n",
        (burst % 13 - 6) * 41'667, burst % 2 == 0 ? "flat" : "gaussian",
        3e3 * std::pow(4, burst % 5), row * row_s, (row + 1) * row_s);
  }
  const std::vector<Tone> tones{{3000, 0.2, 30}, {-85'000, -2, 30}};
  expect_each_once(search(simulated(scene, tones)), tones);
}

TEST_P(LinesTest, ACrowdedBandGivesTheSameRowsOnEveryDevice) {
  const std::shared_ptr<const io::Filterbank> filterbank =
      simulate::make_filterbank(bench::crowded(simulate::parse_scene(coarse_channel, "")));
  const Rows rows = search(filterbank);
  request.resources.threads = 1;
  const Rows on_cpu = search({.filterbank = filterbank}, "cpu");
  EXPECT_THAT(rows.size(), testing::AllOf(testing::Gt(85), testing::Lt(125)));  // of 111 sources
  ASSERT_EQ(rows.size(), on_cpu.size());
  for (std::size_t at = 0; at < rows.size(); ++at) {
    const auto values = [](const io::Detection& row) {
      return std::tuple{row.frequency_hz, row.drift_hz_s, row.snr,
                        row.power,        row.width_hz,   row.lines};
    };
    EXPECT_EQ(values(rows[at]), values(on_cpu[at]));
  }
}

INSTANTIATE_TEST_SUITE_P(, LinesTest, testing::Values("cpu", "gpu"), device_name);

}  // namespace
}  // namespace multibeam::spectra
