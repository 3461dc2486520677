// The half-precision screen: its errors lie well inside its margin, and it changes no row.

#include <gtest/gtest.h>

#include <algorithm>

#include "kernels/cuda/interpolation.h"
#include "kernels/cuda/spectra.h"
#include "kernels/noise.h"
#include "src/device/survey.h"
#include "tests/src/engine/cases.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

namespace gpu = kernels::gpu;
using enum io::Kind;

class GpuScreen : public testing::Test {
 protected:
  void SetUp() override {
    const device::GpuSurvey survey = device::survey_gpus();
    if (survey.devices.empty()) GTEST_SKIP() << survey.why_none;
  }

  // The chain has no screen. It rounds differently, so its thresholds lean as the reference's do.
  static BlockResult by_the_chain(engine::Plan plan, const TestBlock& block, float lean) {
    for (engine::LengthPlan& length : plan.lengths) {
      if (length.spikes) length.spikes->threshold *= 1 + lean;
      if (length.autocorrelations) length.autocorrelations->threshold *= 1 + lean;
      if (length.gaussians) length.gaussians->null_chisqr_threshold *= 1 + lean;
    }
    return search_block(*engine::make_gpu_engine({.fused = false}), plan, block.samples);
  }

  static BlockResult expect_the_chains_rows(const Case& test, const TestBlock& block) {
    const engine::Plan plan = test.plan();
    const ReferenceResult expected{by_the_chain(plan, block, -1e-4F),
                                   by_the_chain(plan, block, 1e-4F)};
    for (const std::size_t shared_bytes : {0, 63 << 10}) {
      const auto engine =
          engine::make_gpu_engine({.profile = true, .shared_memory_bytes = shared_bytes});
      EXPECT_TRUE(agrees(search_block(*engine, plan, block.samples), expected, detector_tolerance));
      EXPECT_TRUE(std::ranges::any_of(engine->profile().stages, [](const engine::StageTime& stage) {
        return std::string_view{stage.name}.starts_with("screen");
      }));
    }
    return expected.severe;
  }
};

template <class T>
std::vector<T> download(const gpu::DeviceBuffer<T>& buffer, const gpu::Stream& stream) {
  std::vector<T> values(buffer.size());
  gpu::copy(buffer.data(), buffer.size(), values.data(), stream);
  stream.finish();
  return values;
}

// A half that is positive and not subnormal.
double from_half(std::uint32_t bits) {
  return std::ldexp(1024 + (bits & 1023), static_cast<int>(bits >> 10 & 31) - 25);
}

// Two bases, of which the first has passes at the very ends of its reach. At the two shortest
// lengths, it is the shift in frequency that sets that reach.
TEST_F(GpuScreen, RoughPowerIsWithinAQuarterOfTheMarginWhereItCouldPassABar) {
  constexpr int passes_per_base = 6, pass_count = 9;
  constexpr double rate_hz = 9765.625;
  constexpr std::size_t count = 1 << 21;
  std::vector<kernels::Complex> noise(count);
  kernels::fill_noise(5, 0, 1, noise);
  const gpu::Stream stream;
  const gpu::DeviceBuffer<float2> samples{count};
  gpu::copy(noise.data(), count, samples.data(), stream);
  const gpu::DeviceBuffer<gpu::HalfPair> rough_samples{count};
  gpu::round_samples(samples.data(), count, 1, rough_samples.data(), stream);
  const gpu::TapFit fit;
  const gpu::DeviceBuffer<gpu::TapFit> fit_on_card{std::span{&fit, 1}};
  const gpu::DeviceBuffer<gpu::SpectrumTaps> taps{pass_count * count / gpu::shortest_screened};
  const gpu::DeviceBuffer<gpu::BatchPass> suspects{pass_count};
  const gpu::DeviceBuffer<std::uint32_t> count_and_marks{1 + pass_count};
  const gpu::DeviceBuffer<float2> rows{pass_count * count};
  const gpu::DeviceBuffer<gpu::SumMax> parts{count};
  const gpu::DeviceBuffer<float> levels{count};
  const gpu::DeviceBuffer<float> exact{pass_count * count};
  const gpu::DeviceBuffer<gpu::HalfPair> rough{pass_count * count / 2};

  for (int length = gpu::shortest_screened; gpu::fits_split(length); length *= 2) {
    const int spectra = static_cast<int>(count) / length;
    const double step_hz_s = 4 * gpu::widest_bend_turns(spectra, true) *
                             std::pow(rate_hz / length, 2) / (passes_per_base - 1);
    std::vector<gpu::BatchPass> on_host;
    on_host.reserve(pass_count);
    for (std::uint32_t pass = 0; pass < pass_count; ++pass)
      on_host.push_back({kernels::chirp_factor(-99.7 + pass * step_hz_s, rate_hz), pass});
    const gpu::DeviceBuffer<gpu::BatchPass> passes{std::span{std::as_const(on_host)}};
    const gpu::Batch batch{passes.data(), pass_count, 1, length, spectra, 0};
    const gpu::PowerArray power{exact.data(), gpu::split_row_bits, length / gpu::split_rows};
    gpu::transform_columns(batch, samples.data(), rows.data(), stream);
    gpu::transform_rows(batch, rows.data(), {power, {parts.data()}}, stream);
    gpu::clear(count_and_marks.data(), count_and_marks.size(), stream);
    gpu::measure_levels(samples.data(), spectra, length, 1, levels.data(), stream);
    gpu::screen_spikes(
        batch, rough_samples.data(),
        {passes_per_base, fit_on_card.data(), rows.data(), taps.data(), rough.data()},
        {levels.data(),
         gpu::highest_screened_peak,
         {count_and_marks.data() + 1, suspects.data(), count_and_marks.data()}},
        stream);
    const std::vector<float> wanted = download(exact, stream);
    const std::vector<gpu::HalfPair> found = download(rough, stream);
    double worst = 0;
    double squares = 0;
    int high_bins = 0;
    for (std::size_t index = 0; index < wanted.size(); ++index) {
      const auto position = static_cast<int>(index % length);
      const float right = wanted[index - position + power.position_of(gpu::rough_bin_at(position))];
      if (right < 8.0F * static_cast<float>(length)) continue;
      const double error =
          from_half(found[index / 2] >> (index % 2 * 16)) / gpu::rough_sample_power / right - 1;
      worst = std::max(worst, std::abs(error));
      squares += error * error;
      ++high_bins;
    }
    const double rms = std::sqrt(squares / high_bins);
    RecordProperty("worst_" + std::to_string(length), std::to_string(worst));
    RecordProperty("rms_" + std::to_string(length), std::to_string(rms));
    EXPECT_GT(high_bins, 500) << length;
    EXPECT_LT(worst, gpu::screen_margin / 4) << length;
    EXPECT_LT(rms, gpu::screen_margin / 16) << length;
    EXPECT_EQ(download(count_and_marks, stream)[0], 0) << length;
  }
}

// Noise passes these thresholds in a few passes in a hundred, and mostly by less than the margin.
TEST_F(GpuScreen, KeepsSpikesAndAutocorrelationsAtTheirThresholds) {
  Case test;
  test.shape = {.samples = 1 << 18, .sample_rate_hz = 8192, .polarizations = 2};
  test.settings = io::preset("full");
  test.settings.kinds = {spike, autocorr};
  test.settings.fft_lengths = {32768, 65536, 131072};
  test.settings.drift_ranges = {{.limit_hz_s = 2}};
  test.settings.spike_thresh = 16;
  test.settings.autocorr_thresh = 12.5;
  const BlockResult result = expect_the_chains_rows(test, TestBlock{test.shape, 6});
  for (const io::Kind kind : {spike, autocorr}) EXPECT_GT(result.count(kind), 10);
}

TEST_F(GpuScreen, KeepsGaussiansAndTheBestOfEachKind) {
  Case test;
  test.shape = {.samples = 1 << 20,
                .sample_rate_hz = 9765.625,
                .angle_range_deg = 0.41,
                .beam_width_deg = 0.05};
  test.settings = io::preset("full");
  test.settings.kinds = {spike, gaussian};
  test.settings.fft_lengths = {8192, 16384};
  test.settings.drift_ranges = {{.limit_hz_s = 8}};
  TestBlock block{test.shape, 7};
  EXPECT_TRUE(expect_the_chains_rows(test, block).outcome.best[io::index_of(gaussian)]);

  test.settings.gauss_null_chi_sq_thresh = 1.75;
  test.settings.gauss_peak_power_thresh = 2.4;
  EXPECT_GT(expect_the_chains_rows(test, block).count(gaussian), 10);

  // Empty and faint spectra, and a tone far over the range of a half.
  block.add_tone(1000, 5, 30);
  std::fill_n(block.samples.begin(), 65536 + 16000, 0);
  test.settings.spike_thresh = 100;
  EXPECT_GT(expect_the_chains_rows(test, block).count(spike), 10);
}

}  // namespace
}  // namespace multibeam::test
