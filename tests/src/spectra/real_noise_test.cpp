// What the noise of real products has: a passband, and blanks.
#include <numbers>

#include "kernels/median.h"
#include "tests/src/spectra/searching.h"

namespace multibeam::spectra {
namespace {

using testing::ElementsAre;
using testing::Field;

class RealNoiseTest : public Searching {
 protected:
  [[nodiscard]] const std::vector<io::Omission>& omissions() const {
    return outcome.record.inputs[0].not_searched;
  }
};

// Green Bank's middle product, but for its number of rows.
constexpr const char* middle_product =
    "[filterbank]\nchannels_per_coarse = 1024\nresolution_hz = 2861.02294921875\nspectra = 3072\n"
    "rows = 64\n";

// It ripples, and falls to half where coarse channels meet.
float passband(std::int64_t channel, std::int64_t coarse) {
  const double place =
      2.0 * static_cast<double>(channel % coarse) / static_cast<double>(coarse) - 1;
  return static_cast<float>(1 - std::pow(place, 24) / 2 +
                            0.004 * std::cos(9 * std::numbers::pi * place));
}

TEST_P(RealNoiseTest, FindsTonesOnThePassbandsFlanksAndNothingElse) {
  for (const int coarse_channels : {1, 3, 16}) {
    const auto filterbank =
        simulated(fmt::format("{}coarse_channels = {}\n", middle_product, coarse_channels));
    const auto has_tone = [](std::int64_t channel) {
      const std::int64_t coarse = channel / 1024;
      return coarse < 7 && channel % 1024 == 3 + 11 * coarse * coarse;
    };
    const Rows rows = search_changed(*filterbank, [&](auto, auto channel, float& power) {
      power *= passband(channel, 1024) * (has_tone(channel) ? 1.025F : 1) * (1 + 1e-5F * channel);
    });
    EXPECT_EQ(std::ssize(rows), std::min(coarse_channels, 7));
    for (const io::Detection& row : rows) {
      EXPECT_TRUE(has_tone(std::llround(filterbank->info().channel_at(row.frequency_hz))));
      EXPECT_NEAR(row.snr, 15.7, 4) << coarse_channels;
    }
  }
}

TEST_P(RealNoiseTest, ALineInEveryCoarseChannelIsNotTakenForThePassband) {
  const Rows rows =
      search_changed(*simulated(std::string{middle_product} + "coarse_channels = 6\n"),
                     [](auto, auto channel, float& power) {
                       power *= passband(channel, 1024) * (channel % 1024 == 300 ? 1.1F : 1);
                     });
  EXPECT_EQ(rows.size(), 6);
}

TEST_P(RealNoiseTest, AFinePassbandMakesNoWideLines) {
  settings("carrier_thresh = 26");
  const Rows rows = search_changed(
      *simulated("[filterbank]\nchannels_per_coarse = 262144\ncoarse_channels = 3\n"),
      [](auto, auto channel, float& power) { power *= passband(channel, 262144); });
  EXPECT_THAT(rows, testing::IsEmpty());
}

TEST_P(RealNoiseTest, SkirtsOnBothSidesOfOneCoarseChannelAreNoPassband) {
  const std::vector<Tone> bright{{-9, 0.1, 1e6}, {2000, 0, 1e6}, {-2100, 0.05, 1e6}};
  const Tone weak{-8000, 0.5, 15};
  std::vector<Tone> tones = bright;
  tones.push_back(weak);
  const Rows rows = search(simulated("[filterbank]\nchannels_per_coarse = 8192\n", tones));
  expect_each_once(rows, tones);
  for (const io::Detection& row : rows) {
    EXPECT_TRUE(!weak.matches(row) || std::abs(row.snr - 15) < 3) << row.snr;
  }
}

TEST_P(RealNoiseTest, BlanksAreMissingDataAndAreListed) {
  const std::vector<Tone> tones{{-9000 * channel_hz, 0, 16}, {20'000, 1, 16}};
  const auto filterbank = simulated(small_band, tones);
  for (const float blank :
       {0.0F, std::numeric_limits<float>::quiet_NaN(), std::numeric_limits<float>::infinity()}) {
    const Rows rows = search_changed(*filterbank, [&](auto row, auto channel, float& power) {
      if (row < 4 || (channel >= 1000 && channel < 3000) || channel % 20 == 1) power = blank;
    });
    expect_each_once(rows, tones);
    for (const io::Detection& row : rows) EXPECT_NEAR(row.snr, 16 * std::sqrt(0.75), 3);
    ASSERT_THAT(omissions(), testing::UnorderedElementsAre(
                                 Field(&io::Omission::reason, "blank channels"),
                                 Field(&io::Omission::reason, "blank rows"),
                                 Field(&io::Omission::reason, "scattered blank pixels")));
    for (const auto& [region, reason, damaged, share] : omissions()) {
      const double pixels = share * (region.end_s - region.start_s) / row_s *
                            (region.high_hz - region.low_hz) / channel_hz;
      EXPECT_NEAR(pixels,
                  reason == "blank rows"       ? 4 * 65536
                  : reason == "blank channels" ? 16 * 2000
                                               : 12 * 3177,
                  1);
    }
  }
}

TEST_P(RealNoiseTest, InPowerOfAFewBitsOnlyADeadChannelIsBlank) {
  const auto filterbank =
      simulated("[filterbank]\nchannels_per_coarse = 2048\nrows = 128\nbandpass = false\n");
  const float mean = kernels::median_of(filterbank->read({400, 200, 0, 128}));
  settings("carrier_thresh = 24\nmax_drift_hz_s = 0.1");
  const Rows rows = search_changed(*filterbank, [&](auto, auto channel, float& power) {
    const float level = 1.5F + 10 * (power / mean - 1) + (channel == 505 ? 1 : 0);
    power = channel >= 480 && channel < 500 ? 0 : std::clamp(std::round(level), 0.0F, 3.0F);
  });
  ASSERT_EQ(rows.size(), 1);
  EXPECT_NEAR(filterbank->info().channel_at(rows[0].frequency_hz), 505, 0.5);
  EXPECT_THAT(omissions(), ElementsAre(Field(&io::Omission::reason, "blank channels")));
}

TEST_P(RealNoiseTest, NeitherTheUnitNorAMeanThatWasTakenOffMatters) {
  const std::vector<Tone> tones{{9000, 0.5, 14}};
  const auto filterbank = simulated(std::string{small_band} + "bandpass = false\n", tones);
  const float typical = kernels::median_of(filterbank->read({0, 4096, 0, 1}));
  const double snr = search(filterbank).at(0).snr;
  for (const auto& [offset, unit] :
       {std::pair{0.0F, 1e-25F}, {0.0F, 1e25F}, {1.0F, 1.0F}, {3.0F, 1.0F}}) {
    const Rows rows =
        search_changed(*filterbank, [&, offset = offset, unit = unit](auto, auto, float& power) {
          power = (power / typical - offset) * unit;
        });
    expect_each_once(rows, tones);
    for (const io::Detection& row : rows) EXPECT_NEAR(row.snr, snr, 0.1);
  }
}

INSTANTIATE_TEST_SUITE_P(, RealNoiseTest, testing::Values("cpu", "gpu"), device_name);

}  // namespace
}  // namespace multibeam::spectra
