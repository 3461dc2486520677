#include "src/voltage/strong_lines.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>

#include "io/settings/presets.h"
#include "io/settings/settings_text.h"
#include "kernels/cpu/fft.h"
#include "src/engine/engine.h"
#include "src/simulate/simulate.h"
#include "src/voltage/merge.h"
#include "tests/support/devices.h"

namespace multibeam::voltage {
namespace {

using io::Detection;
using io::Kind;
using simulate::Shape;
using simulate::Signal;

// A quarter of the usual band for the usual time, which keeps the usual resolutions.
class StrongLines : public test::OnBothDevices {
 protected:
  StrongLines() {
    settings.fft_lengths = {32, 256, 4096};
    settings.bsmooth_chunk_size = 8192;
    settings.carrier_thresh = settings.spike_thresh = 25;
    settings.false_alarms = 1e-3;
    io::apply_setting(settings, "max_drift_hz_s=3");
  }

  void remove_lines(std::vector<Signal> signals) {
    simulate::Scene scene{.seed = 11, .signals = std::move(signals)};
    scene.info.samples = shape.samples;
    scene.info.sample_rate_hz = shape.sample_rate_hz;
    scene.info.polarizations = shape.polarizations;
    plan = std::make_shared<engine::Plan>(engine::make_plan(settings, shape));
    original = simulate::beam_samples(scene);
    if (passband) filter(original);
    samples = original;
    if (StrongLineRemover::has_work(settings, *plan)) remove_from_samples();
  }

  void remove_from_samples() {
    const std::span<kernels::Complex> held = upload(samples);
    kernels::Array<kernels::Complex> on_host{kernels::Device::Place::host};
    StrongLineRemover remover{device(), on_host, settings, *plan};
    lines = remover.remove(held, remover.outlines({&held, 1}), 1);
    samples = download(held);
    std::ranges::sort(lines, {}, &Detection::start_frequency_hz);
  }

  void filter(std::vector<kernels::Complex>& block) const {
    using namespace kernels::cpu;
    const auto length = static_cast<int>(block.size());
    Buffer<kernels::Complex> spectrum(length);
    Fft{{.length = length}}.run(block.data(), spectrum.data());
    for (int bin = 0; bin < length; ++bin) {
      const double gain = passband(engine::bin_frequency_hz(shape, length, bin));
      spectrum[bin] *= static_cast<float>(gain / length);
    }
    Fft{{.length = length, .direction = FftDirection::inverse}}.run(spectrum.data(), block.data());
  }

  // What the engine then finds, merged.
  std::vector<Detection> search(std::vector<Signal> signals) {
    remove_lines(std::move(signals));
    const auto engine = engine::make_cpu_engine({});
    engine->prepare(plan);
    Merger merger{*plan};
    engine->search(samples,
                   {.found = [&](std::vector<Detection>&& rows) { merger.add(std::move(rows)); }});
    const std::deque<Detection> kept = merger.finish();
    return {kept.begin(), kept.end()};
  }

  static void expect_track(const Detection& row, const Signal& signal, double within_hz) {
    EXPECT_EQ(row.kind, Kind::carrier);
    EXPECT_NEAR(row.frequency_hz, signal.offset_hz + signal.drift_hz_s * row.time_s, within_hz);
    EXPECT_NEAR(row.drift_hz_s, signal.drift_hz_s, within_hz / 50);
  }

  io::Settings settings = io::preset("quick");
  engine::BlockShape shape{.samples = 1 << 18, .sample_rate_hz = 9765.625 / 4};
  std::function<double(double)> passband;  // the amplitude gain at a frequency; optional
  std::shared_ptr<const engine::Plan> plan;
  std::vector<kernels::Complex> original, samples;
  std::vector<Detection> lines;
};

constexpr double bin_hz = 9765.625 / 16384;

TEST_P(StrongLines, WeakSignalsAreLeftExactlyAsTheyAre) {
  remove_lines(
      {{.offset_hz = 100, .drift_hz_s = 1, .cn0_hz = 15},
       {.shape = Shape::crossing, .offset_hz = -500, .cn0_hz = 80, .time_s = 40, .width_s = 9},
       {.shape = Shape::pulses, .offset_hz = 700, .cn0_hz = 300, .width_s = 0.1, .period_s = 2}});
  EXPECT_TRUE(lines.empty());
  EXPECT_TRUE(samples == original);
}

TEST_P(StrongLines, NothingIsDoneWhenTurnedOff) {
  settings.strong_line_thresh = 0;
  remove_lines({{.offset_hz = 100, .cn0_hz = 1e5}});
  EXPECT_TRUE(lines.empty());
  EXPECT_TRUE(samples == original);
}

TEST_P(StrongLines, EachIsReportedOnceAndLeavesNothingToFind) {
  const std::vector<Signal> signals{
      {.offset_hz = -1000, .drift_hz_s = 9, .cn0_hz = 1e5},
      {.offset_hz = -700, .drift_hz_s = -2, .cn0_hz = 200},
      {.offset_hz = 300.3, .cn0_hz = 1e8},
      {.offset_hz = 600, .drift_hz_s = 0.5, .cn0_hz = 5000, .wander_hz = 8, .wander_s = 20},
      {.shape = Shape::pulses, .offset_hz = 1000, .cn0_hz = 2e4, .width_s = 0.1, .period_s = 1.3}};
  EXPECT_EQ(search(signals).size(), 0);
  ASSERT_EQ(lines.size(), signals.size());
  for (std::size_t i = 0; i < signals.size(); ++i) {
    const Signal& signal = signals[i];
    expect_track(lines[i], signal, signal.wander_hz + (signal.shape == Shape::pulses ? 1 : 0.2));
    const double duty = signal.shape == Shape::pulses ? signal.width_s / signal.period_s : 1;
    EXPECT_NEAR(lines[i].power * bin_hz / (signal.cn0_hz * duty), 1, 0.2) << i;
  }
  EXPECT_GT(lines[3].bandwidth_hz, 8);
}

TEST_P(StrongLines, AWeakToneIsFoundBesideAStrongOneAndAcrossIt) {
  const Signal crossing{.offset_hz = 100, .drift_hz_s = 2, .cn0_hz = 3};
  const Signal beside{.offset_hz = 150, .drift_hz_s = 0.1, .cn0_hz = 5};
  auto found = search({{.offset_hz = 200, .drift_hz_s = 0.1, .cn0_hz = 5e4}, beside, crossing});
  std::erase_if(found, [](const Detection& row) { return row.kind != Kind::carrier; });
  EXPECT_EQ(lines.size(), 1);
  ASSERT_EQ(found.size(), 2);
  expect_track(found[0], beside, bin_hz);
  expect_track(found[1], crossing, bin_hz);
}

TEST_P(StrongLines, AWeakToneIsFoundAsItDriftsThroughStrongPulses) {
  const Signal tone{.offset_hz = 380, .drift_hz_s = 0.4, .cn0_hz = 3};
  const double alone = search({tone}).at(0).power;
  for (const auto& [period_s, duty] : {std::pair{0.33, 0.3}, {0.9, 0.1}, {2.3, 0.3}}) {
    const auto found = search({tone,
                               {.shape = Shape::pulses,
                                .offset_hz = 400.3,
                                .cn0_hz = 6e4,
                                .width_s = duty * period_s,
                                .period_s = period_s}});
    EXPECT_EQ(lines.size(), 1) << period_s;
    ASSERT_EQ(found.size(), 1) << period_s;
    expect_track(found[0], tone, 1);
    EXPECT_GT(found[0].power, 0.8 * alone) << period_s;
  }
}

TEST_P(StrongLines, TwoThatCrossKeepTheirOwnDrifts) {
  const Signal rising{.offset_hz = 0, .drift_hz_s = 2, .cn0_hz = 2e4};
  const Signal falling{.offset_hz = 150, .drift_hz_s = -1, .cn0_hz = 2e4};
  remove_lines({rising, falling});
  ASSERT_EQ(lines.size(), 2);
  expect_track(lines[0], rising, 0.2);
  expect_track(lines[1], falling, 0.2);
}

TEST_P(StrongLines, ABurstIsASpikeAtItsOwnTimeAndFrequency) {
  shape = {.samples = 1 << 16, .sample_rate_hz = 9765.625};
  for (int trial = 0; trial < 24; ++trial) {
    const Signal burst{.offset_hz = -2000.0 + 170 * trial,
                       .cn0_hz = 2e4,
                       .start_s = 0.3 + 0.26 * trial,
                       .end_s = 0.55 + 0.26 * trial};
    remove_lines({burst});
    ASSERT_EQ(lines.size(), 1) << trial;
    EXPECT_EQ(lines[0].kind, Kind::spike) << trial;
    EXPECT_NEAR(lines[0].time_s, burst.start_s + 0.125, 0.125) << trial;
    EXPECT_NEAR(lines[0].frequency_hz, burst.offset_hz, 2) << trial;
  }
}

TEST_P(StrongLines, FittingOneBurstLeavesNoGhostsOfAnother) {
  shape = {.samples = 1 << 18, .sample_rate_hz = 9765.625};
  for (const double apart_hz : {170, 215, 260, 290}) {
    const auto rows =
        search({{.offset_hz = -900, .cn0_hz = 2e5, .start_s = 3, .end_s = 3.5},
                {.offset_hz = apart_hz - 900, .cn0_hz = 2e5, .start_s = 21, .end_s = 21.5}});
    EXPECT_EQ(lines.size(), 2) << apart_hz;
    for (const Detection& row : rows) {
      EXPECT_NEAR(row.frequency_hz, row.time_s < 12 ? -900 : apart_hz - 900, 40) << apart_hz;
    }
  }
}

TEST_P(StrongLines, AConstantOffsetCostsItsNeighboursNothing) {
  const Signal tone{.offset_hz = 1000, .cn0_hz = 3};
  const auto alone = search({tone});
  const auto with_offset = search({tone, {.shape = Shape::dc, .amplitude = 100}});
  ASSERT_EQ(lines.size(), 1);
  EXPECT_EQ(lines[0].frequency_hz, 0);
  ASSERT_EQ(alone.size(), 1);
  ASSERT_EQ(with_offset.size(), 1);
  EXPECT_NEAR(with_offset[0].power / alone[0].power, 1, 0.001);
}

TEST_P(StrongLines, AFiltersEdgeAndAHumpOfNoiseGiveNoDetections) {
  passband = [](double hz) {
    return 0.01 + 1 / (1 + std::pow(hz / 900, 100)) + 2 * std::exp(-std::pow((hz - 300) / 40, 2));
  };
  const Signal tone{.offset_hz = -850, .drift_hz_s = 0.2, .cn0_hz = 3};
  const auto found = search({tone});
  EXPECT_TRUE(lines.empty());
  ASSERT_EQ(found.size(), 1);
  expect_track(found[0], tone, bin_hz);
}

TEST_P(StrongLines, AGentlePassbandIsLeftToTheEngine) {
  passband = [](double hz) { return 1 / (1 + std::pow(hz / 1000, 2)); };
  remove_lines({});
  EXPECT_TRUE(samples == original);
}

TEST_P(StrongLines, ALineInBothPolarizationsIsOneRow) {
  shape.polarizations = 2;
  remove_lines({{.offset_hz = -300, .drift_hz_s = 1, .cn0_hz = 1000},
                {.offset_hz = 500, .cn0_hz = 1000, .polarizations = {1}}});
  ASSERT_EQ(lines.size(), 2);
  EXPECT_EQ(lines[0].polarization, io::summed_polarizations);
  EXPECT_NEAR(lines[0].power * bin_hz, 1000, 100);
  EXPECT_NEAR(lines[1].power * bin_hz, 500, 50);
}

TEST_P(StrongLines, StrongPulsesAreTurnedDownAndKeepTheirPeriod) {
  io::apply_setting(settings, "kinds=pulse");
  io::apply_setting(settings, "max_drift_hz_s=0");
  settings.fft_lengths = {128};
  const auto found = search(
      {{.shape = Shape::pulses, .offset_hz = 400, .cn0_hz = 1e5, .width_s = 0.1, .period_s = 1.3}});
  EXPECT_FALSE(samples == original);
  EXPECT_TRUE(lines.empty()) << "neither carriers nor spikes were asked for";
  ASSERT_EQ(found.size(), 1);
  // A fold at a multiple of the period holds the same pulses, and may fit the spectra better.
  EXPECT_NEAR(std::remainder(found[0].period_s, 1.3), 0, 0.01);
}

TEST_P(StrongLines, SilenceAndANoiselessToneStayFinite) {
  remove_lines({});
  std::ranges::fill(samples, kernels::Complex{});
  remove_from_samples();
  EXPECT_TRUE(lines.empty());
  for (std::size_t i = 0; i < samples.size(); ++i) samples[i] = i % 2 == 0 ? 1 : -1;
  remove_from_samples();
  for (const Detection& line : lines) EXPECT_TRUE(std::isfinite(line.power));
  EXPECT_TRUE(std::ranges::all_of(samples, [](auto x) { return std::isfinite(std::norm(x)); }));
}

INSTANTIATE_TEST_SUITE_P(Devices, StrongLines, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::voltage
