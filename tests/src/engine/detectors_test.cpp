// Whole searches of small blocks, against the plain float64 search.

#include <algorithm>

#include "tests/src/engine/cases.h"
#include "tests/support/engines.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

using io::Kind;
using enum io::Kind;

class Detectors : public OnEveryEngine {
 protected:
  static BlockResult expect_agreement(const engine::Plan& plan,
                                      const std::vector<kernels::Complex>& samples,
                                      std::initializer_list<Kind> kinds_that_fire) {
    BlockResult result = search_block(*make_engine(), plan, samples);
    EXPECT_TRUE(agrees(result, reference_search(plan, samples), detector_tolerance));
    for (const Kind kind : kinds_that_fire) EXPECT_GT(result.count(kind), 0) << io::name_of(kind);
    return result;
  }

  static BlockResult expect_agreement(const Case& test, std::initializer_list<Kind> kinds) {
    return expect_agreement(test.plan(), test.samples(), kinds);
  }
};

TEST_P(Detectors, ScanningWorkUnit) {
  expect_agreement(Case{}.scanning().work_unit(), {spike, autocorr, gaussian, pulse, triplet});
}

TEST_P(Detectors, TrackingWorkUnit) {
  Case test = Case{}.work_unit();
  test.shape.samples = 1 << 15;
  test.settings.triplet_thresh = 6;
  expect_agreement(test, {spike, autocorr, pulse, triplet});
}

TEST_P(Detectors, BestSignalsWhenNothingIsReported) {
  Case test = Case{}.scanning();
  const io::Settings production = io::preset("deep");
  test.settings.spike_thresh = production.spike_thresh;
  test.settings.carrier_thresh = production.carrier_thresh;
  test.settings.autocorr_thresh = production.autocorr_thresh;
  test.settings.gauss_null_chi_sq_thresh = production.gauss_null_chi_sq_thresh;
  test.settings.gauss_peak_power_thresh = production.gauss_peak_power_thresh;
  test.settings.pulse_thresh = production.pulse_thresh;
  test.settings.triplet_thresh = production.triplet_thresh;
  const BlockResult result = expect_agreement(test.plan(), TestBlock{test.shape, 2}.samples, {});
  EXPECT_TRUE(result.found.empty());
  for (const Kind kind : {spike, autocorr, gaussian, pulse, carrier}) {
    EXPECT_TRUE(result.outcome.best[io::index_of(kind)]) << io::name_of(kind);
  }
}

TEST_P(Detectors, TwoPolarizations) {
  Case test = Case{}.scanning();
  test.shape.polarizations = 2;
  test.settings.fft_lengths = {16, 128, 1024, 4096};
  const BlockResult result =
      expect_agreement(test, {spike, autocorr, gaussian, pulse, triplet, carrier});
  for (const int polarization : {io::summed_polarizations, 0, 1}) {
    EXPECT_GT(std::ranges::count(result.found, polarization, &io::Detection::polarization), 0);
  }
}

TEST_P(Detectors, BlockAndProfileOfOddSizes) {
  Case test = Case{}.scanning();
  test.shape.samples = 45 * 1024;
  test.settings.fft_lengths = {8, 64, 256, 1024};
  test.settings.autocorr_fftlen = 64;
  test.settings.bsmooth_chunk_size = 1024;
  test.settings.bsmooth_boxcar_length = 333;
  test.settings.gauss_pot_length = 45;
  test.settings.pulse_beams = 1.5;
  test.settings.pot_overlap_factor = 0.3;
  expect_agreement(test, {spike, autocorr, gaussian, pulse, triplet, carrier});
}

TEST_P(Detectors, SlewSoFastThatWindowsVanish) {
  Case test = Case{}.work_unit();
  test.shape.angle_range_deg = 2.7;
  test.settings.triplet_thresh = 4;
  ASSERT_EQ(test.plan().lengths.back().windows.width, 0);
  expect_agreement(test, {spike, autocorr, pulse, triplet});
}

TEST_P(Detectors, ManyDriftRates) {
  Case test = Case{}.scanning().work_unit();
  test.shape.samples = 1 << 13;
  test.shape.sample_rate_hz = 128;
  test.settings.fft_lengths = {64, 128, 4096};
  test.settings.drift_ranges = {{.limit_hz_s = 0.2}, {.limit_hz_s = 2, .fft_lengths = {128}}};
  test.settings.chirp_resolution = 0.7;
  test.settings.triplet_thresh = 4;
  test.settings.pulse_thresh = 8;
  ASSERT_GT(test.plan().passes.size(), 600);
  expect_agreement(test, {spike, autocorr, gaussian});
}

TEST_P(Detectors, LengthsAbove131072) {
  Case test;
  test.shape = {.samples = 1 << 19, .sample_rate_hz = 65536};
  test.settings.kinds = {spike, autocorr, carrier};
  test.settings.fft_lengths = {1 << 18, 1 << 19};
  test.settings.autocorr_fftlen = 1 << 18;
  test.settings.drift_ranges = {{.limit_hz_s = 0.1, .fft_lengths = {1 << 18}}, {.limit_hz_s = 0}};
  expect_agreement(test, {spike, autocorr, carrier});
}

TEST_P(Detectors, CarriersOnSlopesAndAcrossTheBandsEnds) {
  for (const auto& [spectra, polarizations, widening] :
       {std::tuple{37, 2, 1}, {64, 1, 3}, {150, 1, 1}, {179, 3, 3}, {300, 1, 1}}) {
    SCOPED_TRACE(spectra);
    Case test;
    test.shape = {.samples = spectra * 256, .sample_rate_hz = 256, .polarizations = polarizations};
    test.settings.kinds = {carrier};
    test.settings.fft_lengths = {256};
    test.settings.bsmooth_chunk_size = 256;
    test.settings.bsmooth_boxcar_length = 256;
    test.settings.chirp_resolution = 0.5;
    test.settings.step_widening = widening;
    test.settings.drift_ranges = {{.limit_hz_s = 0.7 * widening}};
    test.settings.carrier_thresh = 9;
    TestBlock block{test.shape, 3};
    const std::array<std::pair<double, double>, 3> tones{{{60, 0}, {-3, 0.17}, {-70, -0.62}}};
    for (const auto& [start_hz, drift_hz_s] : tones) block.add_tone(start_hz, drift_hz_s, 0.15);
    const BlockResult result = expect_agreement(test.plan(), block.samples, {carrier});

    for (const auto& tone : tones) {
      const auto strength = [&](const io::Detection& row) {
        const double wanted_hz =
            engine::wrap_into_band_hz(test.shape, tone.first + tone.second * row.time_s);
        return std::abs(row.frequency_hz - wanted_hz) < 3 ? row.power : 0;
      };
      const io::Detection found = std::ranges::max(result.found, {}, strength);
      EXPECT_NEAR(std::remainder(found.start_frequency_hz - tone.first, 256), 0, 1.01);
      EXPECT_NEAR(found.drift_hz_s, tone.second, tone.second == 0 ? 0 : 2.0 / spectra);
    }
  }
}

// Long spectra are stored in rows. A steep track crosses several bins between two spectra, and a
// strong tone must not spoil the sums beside it.
TEST_P(Detectors, SteepCarriersInLongSpectraBesideAStrongTone) {
  Case test;
  test.shape = {.samples = 5 * 32768, .sample_rate_hz = 32768, .polarizations = 2};
  test.settings.kinds = {carrier};
  test.settings.fft_lengths = {32768};
  test.settings.chirp_resolution = 5;
  test.settings.drift_ranges = {{.limit_hz_s = 5}};
  test.settings.carrier_thresh = 9;
  ASSERT_GT(test.plan().lengths.back().carriers.value().steepest_slope_bins, 10);
  TestBlock block{test.shape, 4};
  block.add_tone(1000.3, 2.1, 10);
  block.add_tone(-2, 0.9, 0.03);
  expect_agreement(test.plan(), block.samples, {carrier});
}

TEST_P(Detectors, FloodOfSpikes) {
  Case test;
  test.settings.kinds = {spike};
  test.settings.fft_lengths = {8, 4096};
  test.settings.spike_thresh = 1.5;
  test.settings.drift_ranges = {{.limit_hz_s = 1.2}};
  EXPECT_GT(expect_agreement(test, {spike}).found.size(), 250'000);
}

TEST_P(Detectors, FloodOfTripletsInOnePass) {
  Case test = Case{}.work_unit();
  test.shape.samples = 1 << 14;
  test.settings.kinds = {triplet};
  test.settings.fft_lengths = {8};
  test.settings.triplet_thresh = 1.55;
  EXPECT_GT(expect_agreement(test, {triplet}).found.size(), 150'000);
}

TEST_P(Detectors, FloodOfGaussiansAndPulses) {
  Case test = Case{}.scanning().work_unit();
  test.settings.kinds = {gaussian, pulse};
  test.settings.fft_lengths = {256, 1024};
  test.settings.gauss_power_thresh = 1;
  test.settings.gauss_peak_power_thresh = 0.1;
  test.settings.gauss_null_chi_sq_thresh = 0.1;
  test.settings.gauss_chi_sq_thresh = 5;
  test.settings.pulse_thresh = 4;
  EXPECT_GT(expect_agreement(test, {gaussian, pulse}).found.size(), 50'000);
}

TEST_P(Detectors, StopsAtMaxSignals) {
  Case test = Case{}.scanning().work_unit();
  const BlockResult all = search_block(*make_engine(), test.plan(), test.samples());
  for (const std::size_t most : {std::size_t{1}, all.found.size() / 2, all.found.size()}) {
    test.settings.max_signals = static_cast<std::int64_t>(most);
    BlockResult expected{.found = all.found, .outcome = {.overflowed = true}};
    expected.found.resize(most);
    EXPECT_TRUE(agrees(search_block(*make_engine(), test.plan(), test.samples()),
                       {expected, expected}, detector_tolerance))
        << most;
  }
}

// One window holds some hundred million triplets, of which the result takes the first few.
TEST_P(Detectors, StopsAtMaxSignalsWithinAWindow) {
  Case test = Case{}.work_unit();
  test.shape.samples = 1 << 19;
  test.settings.kinds = {triplet};
  test.settings.fft_lengths = {8};
  test.settings.triplet_thresh = 1;
  test.settings.max_signals = 30;
  const BlockResult result = search_block(*make_engine(), test.plan(), test.samples());
  EXPECT_TRUE(result.outcome.overflowed);
  ASSERT_EQ(result.found.size(), 30);
  EXPECT_TRUE(std::ranges::is_sorted(result.found, {}, &io::Detection::period_s));
  EXPECT_EQ(result.found.back().start_frequency_hz, test.shape.sample_rate_hz / 8);
}

INSTANTIATE_TEST_SUITE_P(Engines, Detectors, all_engines(), engine_name);

}  // namespace
}  // namespace multibeam::test
