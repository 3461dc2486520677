#include "src/simulate/filterbank.h"

#include <gmock/gmock.h>

#include <array>
#include <cmath>
#include <numeric>

#include "io/error.h"
#include "io/spectra/writer.h"
#include "src/cutout/power_patch.h"
#include "src/cutout/voltage_power.h"
#include "src/simulate/cadence.h"
#include "src/simulate/power_noise.h"
#include "src/simulate/simulate.h"
#include "src/statistics/gamma.h"
#include "tests/support/paths.h"

namespace multibeam::simulate {
namespace {

using testing::HasSubstr;

constexpr const char* flat_band =
    "[filterbank]\nchannels_per_coarse = 1024\nresolution_hz = 4\nrows = 8\nspectra = 32\n"
    "bandpass = false\ndc_spike = false\n";

std::string tone(const std::string& keys) { return "[[signal]]\nkind = 'tone'\n" + keys + "\n"; }

std::vector<float> all_of(const io::Filterbank& filterbank) {
  return filterbank.read({0, filterbank.info().channels, 0, filterbank.info().rows});
}

std::vector<float> power_of(const std::string& toml) {
  return all_of(*make_filterbank(parse_scene(toml, "scene.toml")));
}

double mean_of(std::span<const float> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

TEST(PowerNoise, HasTheGammaDistributionsTails) {
  std::vector<float> pixels(1 << 21);
  for (const double adds : {1, 2, 102}) {
    fill_power_noise(5, 0, adds, pixels);
    for (const double chance : {0.999, 0.5, 1e-2, 1e-4}) {
      const double limit = statistics::noise_sum_limit(adds, std::log(chance)) / adds;
      const double expected = chance * static_cast<double>(pixels.size());
      EXPECT_NEAR(std::ranges::count_if(pixels, [&](float pixel) { return pixel > limit; }),
                  expected, 4 * std::sqrt(expected * (1 - chance)))
          << adds << " adds, " << chance;
    }
  }
}

TEST(PowerNoise, FallsByThreeDecibelsAtTheEdgesOfACoarseChannel) {
  const std::vector<float> gains = polyphase_bandpass(1000);
  for (const auto& [channel, db] : {std::pair{0, -3.0}, {50, -1.7}, {900, -0.3}, {150, 0.0}}) {
    EXPECT_NEAR(10 * std::log10(gains[channel]), db, 0.1) << channel;
  }
}

TEST(PowerScene, IsTheSameHoweverItIsRead) {
  const auto filterbank = make_filterbank(
      parse_scene("[filterbank]\ncoarse_channels = 3\nchannels_per_coarse = 1500\nrows = 2\n" +
                      tone("offset_hz = 100\ndrift_hz_s = -6\ncn0_hz = 900\nwander_hz = 9") +
                      tone("offset_hz = -3000\ncn0_hz = 50\nwidth_hz = 40\nwander_hz = 30") +
                      tone("offset_hz = 0\ncn0_hz = 20\nwidth_hz = 9\nprofile = 'lorentzian'") +
                      "[[signal]]\nkind = 'lines'\ncount = 20\ncn0_hz = 0.1\ndrift_hz_s = 9",
                  "scene.toml"));
  const std::vector<float> whole = all_of(*filterbank);
  std::vector<float> pieces(whole.size());
  for (std::int64_t first = 0; first < 4500; first += 375) {
    filterbank->read({first, 375, 0, 2}, std::span{pieces}.subspan(first), 4500);
  }
  EXPECT_TRUE(pieces == whole);
  EXPECT_NEAR(whole[750], 21, 0.5);
}

// The phase of a chirp within one spectrum is left out, so the drift is well under a bin in each.
TEST(PowerScene, ShowsSignalsAsTheSpectraOfTheirVoltagesDo) {
  const std::string track = "offset_hz = -701\ndrift_hz_s = 1.7\ncn0_hz = 4e5\n";
  for (const std::string& signal :
       {tone(track + "start_s = 12"), "[[signal]]\nkind = 'crossing'\nwidth_s = 20\n" + track,
        "[[signal]]\nkind = 'triplet'\nwidth_s = 6\nperiod_s = 13\n" + track}) {
    const std::vector<float> made = power_of(flat_band + signal);
    const Scene voltages = parse_scene(
        "sample_rate_hz = 4096\nduration_s = 64\npolarizations = 2\n" + signal, "scene.toml");
    const std::vector<float> measured = all_of(
        *cutout::power_of(make_recording(voltages), {.resolution_hz = 4, .integration_s = 8}));
    ASSERT_EQ(made.size(), measured.size());
    const float highest = std::ranges::max(made);
    for (std::size_t pixel = 0; pixel < made.size(); ++pixel) {
      ASSERT_NEAR(measured[pixel] / 2, made[pixel], 0.02 * highest) << signal << pixel;
    }
  }
}

TEST(PowerScene, ASignalBeatsWithTheNoise) {
  const auto filterbank = make_filterbank(
      parse_scene("[filterbank]\nchannels_per_coarse = 8\nresolution_hz = 1\nrows = 4000\n"
                  "spectra = 2\nbandpass = false\n" +
                      tone("offset_hz = 2\ncn0_hz = 12"),
                  "scene.toml"));
  const cutout::PixelNoise pixel = cutout::noise_among(filterbank->read({2, 1, 0, 4000}));
  EXPECT_NEAR(pixel.mean, 13, 0.15);
  EXPECT_NEAR(pixel.deviation, std::sqrt((1 + 2 * 12) / 4.0), 0.12);
}

TEST(PowerScene, AWideLineIsNoiseThatHoldsAllOfItsPower) {
  const std::vector<float> pixels =
      power_of(flat_band + tone("offset_hz = 0\ncn0_hz = 6000\nwidth_hz = 2000\nprofile = 'Flat'"));
  std::vector<float> top;
  for (std::int64_t row = 0; row < 8; ++row) {
    top.insert(top.end(), &pixels[row * 1024 + 300], &pixels[row * 1024 + 724]);
  }
  // 3,392 pixels, each the mean of 64 powers. A steady tone's would have a deviation of 0.33.
  const cutout::PixelNoise noise = cutout::noise_among(top);
  EXPECT_NEAR(noise.mean, 4, 0.035);
  EXPECT_NEAR(noise.deviation, 4 / 8.0, 0.025);
  EXPECT_NEAR((mean_of(pixels) - 1) * 4096, 6000, 60);
}

TEST(PowerScene, AWideLineThatStartsAndEndsIsABurst) {
  const std::vector<float> pixels = power_of(
      flat_band + tone("offset_hz = 400\ncn0_hz = 8e4\nwidth_hz = 400\nstart_s = 16\nend_s = 26"));
  const std::array shares{0.0, 0.0, 1.0, 0.25, 0.0};
  for (std::size_t row = 0; row < shares.size(); ++row) {
    const std::span line = std::span{pixels}.subspan(row * 1024, 1024);
    EXPECT_NEAR((mean_of(line) - 1) * 4096, 8e4 * shares[row], 3300 * shares[row] + 64) << row;
  }
  // Half power lies 50 channels from the centre. The mean of 20 pixels is good to 3%.
  const auto around = [&](int channel) {
    return mean_of(std::span{pixels}.subspan(2 * 1024 + channel - 10, 20)) - 1;
  };
  EXPECT_NEAR(around(412), 8e4 / 400 * 0.9394, 19);
  EXPECT_NEAR((around(362) + around(462)) / 2, 8e4 / 400 * 0.9394 / 2, 8);
}

TEST(PowerScene, ANarrowWidthLeavesEveryKindAsItWas) {
  const std::string band = flat_band;
  const std::string track = "offset_hz = -701\ndrift_hz_s = 1.7\ncn0_hz = 4e5\nwander_hz = 5\n";
  for (const std::string& signal :
       {tone(track), "[[signal]]\nkind = 'crossing'\nwidth_s = 20\n" + track,
        "[[signal]]\nkind = 'triplet'\nwidth_s = 6\nperiod_s = 13\n" + track}) {
    const std::vector<float> pure = power_of(band + signal);
    const std::vector<float> wide = power_of(band + signal + "width_hz = 0.01");
    const float highest = std::ranges::max(pure);
    // The wide one is noise, which scatters by an eighth.
    for (std::size_t pixel = 0; pixel < pure.size(); ++pixel) {
      ASSERT_NEAR(wide[pixel], pure[pixel], 0.5 * pure[pixel] + 0.01 * highest) << signal << pixel;
    }
    EXPECT_NEAR(mean_of(wide), mean_of(pure), 0.1 * mean_of(pure));
  }
}

TEST(PowerScene, ACombsTeethAreEvenlySpacedAndExponentiallyStrong) {
  const std::vector<float> pixels = power_of(
      "[filterbank]\nchannels_per_coarse = 16384\nresolution_hz = 1\nrows = 1\nbandpass = false\n"
      "dc_spike = false\n[[signal]]\nkind = 'comb'\noffset_hz = -4000\nspacing_hz = 4\n"
      "count = 2000\ncn0_hz = 100");
  std::vector<float> teeth, rest;
  for (int channel = 0; channel < 16384; ++channel) {
    const int offset_hz = 8192 - channel;
    const bool is_tooth = offset_hz >= -4000 && offset_hz < 4000 && offset_hz % 4 == 0;
    (is_tooth ? teeth : rest).push_back(pixels[channel] - 1);
  }
  EXPECT_LT(std::ranges::max(rest), 0.6);
  // Each within four standard deviations.
  EXPECT_NEAR(mean_of(teeth), 100, 9);
  EXPECT_NEAR(std::ranges::count_if(teeth, [](float power) { return power > 200; }),
              2000 * std::exp(-2), 61);
}

TEST(PowerScene, LinesShareTheBandEqually) {
  const std::vector<float> pixels =
      power_of(std::string{flat_band} + "[[signal]]\nkind = 'lines'\ncount = 4\ncn0_hz = 4000");
  for (std::size_t quarter = 0; quarter < 4; ++quarter) {
    EXPECT_NEAR((mean_of(std::span{pixels}.subspan(quarter * 256, 256)) - 1) * 1024, 4000, 120);
  }
}

TEST(Cadence, ShowsTheSameTeethAndLinesInEveryScan) {
  const std::vector<Scene> scans = scans_of(parse_scene(
      std::string{"[cadence]\nscans = 2\ngap_s = 6\n"} + flat_band +
          tone("offset_hz = 0\ncn0_hz = 1\nscans = 'on'") +
          "[[signal]]\nkind = 'lines'\ncount = 3\ncn0_hz = 1\ndrift_hz_s = 2\n"
          "[[signal]]\nkind = 'comb'\noffset_hz = 0\nspacing_hz = 50\ncount = 3\ncn0_hz = 1",
      "scene.toml"));
  ASSERT_EQ(scans[0].signals.size(), 7);
  ASSERT_EQ(scans[1].signals.size(), 6);
  for (std::size_t index = 0; index < 6; ++index) {
    const Signal& first = scans[0].signals[index + 1];
    const Signal& second = scans[1].signals[index];
    EXPECT_EQ(second.cn0_hz, first.cn0_hz);
    EXPECT_DOUBLE_EQ(second.offset_hz, first.offset_hz + 70 * first.drift_hz_s);
  }
}

TEST(PowerScene, ScalesASignalToTheNoiseOfItsBackground) {
  const test::ScratchDir folder;
  const auto noise = make_filterbank(parse_scene(flat_band, "scene.toml"));
  std::vector<float> before = all_of(*noise);
  for (float& pixel : before) pixel *= 1e10F;
  before[500] = 1e16F;
  io::write_filterbank(*io::filterbank_of(noise->info(), before), folder / "real.fil", false);
  const std::vector<float> after = all_of(*make_filterbank(parse_scene(
      "background = 'real.fil'\n" + tone("frequency_hz = 1420000300\ndrift_hz_s = 2\ncn0_hz = 400"),
      folder / "scene.toml")));
  EXPECT_NEAR((mean_of(after) - mean_of(before)) * 1024, 100 * 1e10, 3e10);
  EXPECT_EQ(after[1000], before[1000]);
}

TEST(Cadence, CarriesSignalsFromScanToScan) {
  const std::vector<Scene> scans = scans_of(
      parse_scene(std::string{"source_name = 'A'\n[cadence]\nscans = 3\ngap_s = 6\n"} + flat_band +
                      tone("offset_hz = 0\ndrift_hz_s = 2\ncn0_hz = 1\nscans = 'ON'") +
                      tone("offset_hz = 9\ncn0_hz = 1\nstart_s = 100\nend_s = 130"),
                  "scene.toml"));
  ASSERT_EQ(scans.size(), 3);
  const io::FilterbankInfo off = make_filterbank(scans[1])->info();
  EXPECT_EQ(off.source_name, "A_OFF");
  EXPECT_EQ(off.start_time, io::parse_time("2025-01-01 00:01:10"));
  ASSERT_EQ(scans[1].signals.size(), 1);
  EXPECT_EQ(scans[1].signals[0].start_s, 30);
  ASSERT_EQ(scans[2].signals.size(), 1);
  EXPECT_EQ(scans[2].signals[0].offset_hz, 280);
  EXPECT_NE(scans[0].seed, scans[2].seed);
}

TEST(PowerScene, AMistakeIsNamed) {
  const std::string band = flat_band;
  for (const auto& [toml, cause] : std::vector<std::pair<std::string, std::string>>{
           {"duration_s = 5\n" + band, "not for a filterbank"},
           {"[filterbank]\nrow = 4", "rows"},
           {band + "[[signal]]\nkind = 'dc'\namplitude = 1", "needs voltages"},
           {tone("offset_hz = 0\ncn0_hz = 1\nwidth_hz = 5"), "width_hz cannot be made in voltages"},
           {"[[signal]]\nkind = 'comb'\noffset_hz = 0\ncn0_hz = 1\ncount = 2\nspacing_hz = 9",
            "add [filterbank]"},
           {band + tone("offset_hz = 0\ncn0_hz = 1\nprofile = 'flat'"), "needs width_hz"},
           {band + tone("offset_hz = 0\ncn0_hz = 1\nwidth_hz = 5\nprofile = 'lorenzian'"),
            "did you mean lorentzian"},
           {band + tone("offset_hz = 3000\ncn0_hz = 1"), "outside the band"},
           {band + tone("offset_hz = 0\ncn0_hz = 1\nscans = 'on'"), "[cadence]"}}) {
    EXPECT_THAT([&text = toml] { parse_scene(text, "scene.toml"); },
                testing::ThrowsMessage<io::InputError>(HasSubstr(cause)));
  }
}

}  // namespace
}  // namespace multibeam::simulate
