// Flattening, chirp, FFT, power and sum/max at every length, seen through detectors whose
// thresholds let everything pass.

#include <algorithm>
#include <numeric>

#include "io/settings/presets.h"
#include "tests/support/blocks.h"
#include "tests/support/engines.h"
#include "tests/support/reference_search.h"
#include "tests/support/reference_spectra.h"

namespace multibeam::test {
namespace {

using io::Kind;

constexpr double sample_rate_hz = 1000;
constexpr double fast_drift_hz_s = 97;  // over three million turns in the longest blocks
constexpr double plain_tolerance = 1e-5;
constexpr double chirped_tolerance = 1e-4;

// Three passes at one length: no drift, and ±drift_hz_s. With no drift, only the first.
engine::Plan one_length_plan(Kind kind, int length, int samples, double drift_hz_s) {
  io::Settings settings = io::preset("quick");
  const double spectrum_s = length / sample_rate_hz;
  settings.kinds = {kind};
  settings.fft_lengths = {length};
  settings.drift_ranges = {{.limit_hz_s = drift_hz_s}};
  settings.chirp_resolution = fast_drift_hz_s * spectrum_s * spectrum_s;
  settings.spike_thresh = 1;
  settings.bsmooth_chunk_size = std::min(samples, 32768);
  settings.bsmooth_boxcar_length = settings.bsmooth_chunk_size / 4;
  engine::Plan plan =
      engine::make_plan(settings, {.samples = samples, .sample_rate_hz = sample_rate_hz});
  engine::LengthPlan& rules = plan.lengths.front();
  if (rules.spikes) rules.spikes->every_peak = false;
  if (rules.carriers) {
    rules.carriers->steepest_slope_bins = 0;
    rules.carriers->threshold = 0;
  }
  return plan;
}

class Spectra : public OnEveryEngine {
 protected:
  // A spike is the spectrum's maximum over its mean.
  static void expect_peaks_over_means(double drift_hz_s, double tolerance) {
    const auto searcher = make_engine();
    for (int length = 8; length <= 131072; length *= 2) {
      const int samples = std::clamp(1024 * length, 1 << 15, 1 << 18);
      const engine::Plan plan = one_length_plan(Kind::spike, length, samples, drift_hz_s);
      TestBlock block{plan.shape, 11};
      block.add_tone(123.4, drift_hz_s, 0.3);
      const Series flat = reference_flatten(block.samples, plan.flatten_chunk, plan.flatten_boxcar);
      const BlockResult result = search_block(*searcher, plan, block.samples);
      ASSERT_EQ(result.found.size(), plan.passes.size() * (samples / length)) << length;
      double worst = 0;
      auto spike = result.found.begin();
      for (const engine::Pass& pass : plan.passes) {
        for (const auto& row : reference_power(flat, sample_rate_hz, pass.drift_hz_s, length)) {
          const double expected = peak_of(row) / mean_of(row);
          worst = std::max(worst, std::abs((spike++)->power / expected - 1));
        }
      }
      EXPECT_LE(worst, tolerance) << "length " << length;
    }
  }

  // A level carrier is one bin's mean power, on a fixed scale.
  static void expect_peaks_and_means(double drift_hz_s, double tolerance) {
    const auto searcher = make_engine();
    for (int length = 8; length <= 131072; length *= 2) {
      const int samples = std::max(length, 1024);
      const engine::Plan plan = one_length_plan(Kind::carrier, length, samples, drift_hz_s);
      const TestBlock block{plan.shape, 12};
      const Series flat = reference_flatten(block.samples, plan.flatten_chunk, plan.flatten_boxcar);
      const BlockResult result = search_block(*searcher, plan, block.samples);
      ASSERT_EQ(result.found.size(), plan.passes.size() * length) << length;
      auto carrier = result.found.begin();
      for (const engine::Pass& pass : plan.passes) {
        std::vector<double> expected(length);
        for (const auto& row : reference_power(flat, sample_rate_hz, pass.drift_hz_s, length)) {
          for (int bin = 0; bin < length; ++bin) {
            expected[bin] += row[bin] * plan.flatten_chunk / 2 / samples;
          }
        }
        std::vector<double> found(length);
        for (double& power : found) power = (carrier++)->power;
        EXPECT_NEAR(peak_of(found) / peak_of(expected), 1, tolerance) << "length " << length;
        EXPECT_NEAR(mean_of(found) / mean_of(expected), 1, tolerance) << "length " << length;
        EXPECT_NEAR(mean_of(found), 1, 0.05) << "length " << length;
      }
    }
  }

  static double peak_of(const std::vector<double>& values) {
    return *std::max_element(values.data(), values.data() + values.size());
  }
  static double mean_of(const std::vector<double>& values) {
    return std::accumulate(values.data(), values.data() + values.size(), 0.0) /
           static_cast<double>(values.size());
  }
};

TEST_P(Spectra, PeakOverMeanMatchesFloat64) { expect_peaks_over_means(0, plain_tolerance); }

TEST_P(Spectra, ChirpedPeakOverMeanMatchesFloat64) {
  expect_peaks_over_means(fast_drift_hz_s, chirped_tolerance);
}

TEST_P(Spectra, PeakAndMeanMatchFloat64) { expect_peaks_and_means(0, plain_tolerance); }

TEST_P(Spectra, ChirpedPeakAndMeanMatchFloat64) {
  expect_peaks_and_means(fast_drift_hz_s, chirped_tolerance);
}

INSTANTIATE_TEST_SUITE_P(Engines, Spectra, all_engines(), engine_name);

}  // namespace
}  // namespace multibeam::test
