// Narrow bands of a source, on both devices, against sums worked out here.

#include "src/frontend/slicer.h"

#include <gmock/gmock.h>

#include <cmath>
#include <deque>
#include <numbers>

#include "io/beam_recipe.h"
#include "io/error.h"
#include "tests/support/devices.h"
#include "tests/support/paths.h"

namespace multibeam::frontend {
namespace {

using io::Sample;
using Wave = std::function<Sample(io::StreamIndex, std::int64_t)>;

constexpr double rate_hz = 65536;
constexpr double center_hz = 1e9;
constexpr int frame_samples = 8192;
constexpr double bin_hz = rate_hz / frame_samples;

Sample phasor(double turns) {
  return Sample{std::polar(1.0, 2 * std::numbers::pi * (turns - std::floor(turns)))};
}

class WaveRecording final : public io::ComputedRecording {
 public:
  WaveRecording(Wave wave, int beams, std::vector<io::Segment> segments)
      : wave_{std::move(wave)},
        info_{.sample_rate_hz = rate_hz,
              .center_frequency_hz = {center_hz},
              .beams = std::vector<io::Beam>(beams),
              .samples = 100'000,
              .segments = std::move(segments),
              .start_time = io::time_from_date(2025, 1, 1)} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

 private:
  void compute(io::StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    for (Sample& sample : out) sample = wave_(stream, first++);
  }

  Wave wave_;
  io::RecordingInfo info_;
};

class Slicing : public test::OnBothDevices {
 protected:
  void open(Wave wave, int beams = 1, const io::RecordingOverrides& overrides = {},
            std::vector<io::Segment> segments = {{}}) {
    source_ = source::open_source(
        std::make_shared<WaveRecording>(std::move(wave), beams, std::move(segments)), overrides);
    stretch_ =
        source::stretch_at_tuning(source_->info, source_->info.segments[0].frequency_offset_hz);
  }

  // Of 1,000 samples, well inside the recording.
  Slice slice_at(double offset_hz, int bins = 256) {
    return {.stretch = &stretch_,
            .frame_samples = frame_samples,
            .bins = bins,
            .center_bin = std::llround(offset_hz / bin_hz),
            .origin = 4099,
            .first = 7,
            .out = kept_.emplace_back(1000 * std::min(bins, 256) / 256)};
  }

  std::set<std::string> cut(const std::vector<Slice>& slices) {
    const bool on_gpu = GetParam() != "cpu";
    Slicer slicer{
        {.gpu = on_gpu ? std::optional{0} : std::nullopt, .least_gpu_samples = 0, .threads = 3}};
    std::set<std::string> damage = slicer.cut(*source_, slices);
    EXPECT_EQ(slicer.is_on_gpu(), on_gpu);
    return damage;
  }

  // The worst miss of a tone of this amplitude, whose phase is 0 at the recording's start.
  static double miss(const Slice& slice, double tone_hz, float amplitude = 1) {
    double worst = 0;
    for (std::int64_t at = slice.first; const Sample sample : slice.out) {
      const auto later_s = static_cast<double>(at++ * slice.decimation()) / rate_hz;
      const double turns = tone_hz * (static_cast<double>(slice.origin) / rate_hz + later_s) -
                           static_cast<double>(slice.center_bin) * bin_hz * later_s;
      const double apart = std::abs(sample - amplitude * phasor(turns));
      worst = apart <= worst ? worst : apart;
    }
    return worst;
  }

  source::SourcePointer source_;
  source::Stretch stretch_;
  std::deque<std::vector<Sample>> kept_;
};

Wave tone_at(double offset_hz) {
  return [=](io::StreamIndex, std::int64_t at) {
    return phasor(offset_hz * static_cast<double>(at) / rate_hz);
  };
}

// The filter's ripple, and what is left of it at a frame's ends, are both under -60 dB.
constexpr double filter_error = 1e-3;

TEST_P(Slicing, ATonePassesWithItsPhaseAndOneOutsideDoesNot) {
  for (const double tone_hz : {-20'000.3, 11.7, 32'000.9}) {
    open(tone_at(tone_hz));
    const std::vector slices{slice_at(tone_hz - 800), slice_at(tone_hz + 40, 64),
                             slice_at(tone_hz, frame_samples), slice_at(tone_hz + 1100)};
    EXPECT_THAT(cut(slices), testing::IsEmpty());
    for (int index = 0; index < 3; ++index)
      EXPECT_LT(miss(slices[index], tone_hz), filter_error) << index;
    EXPECT_LT(miss(slices[3], tone_hz, 0), filter_error);
  }
}

TEST_P(Slicing, ASliceDoesNotDependOnItsCompany) {
  open(tone_at(5000.5), 2);
  const Slice alone = slice_at(5100);
  cut({alone});
  std::vector<Slice> many;
  for (int index = 0; index < 80; ++index) {
    many.push_back(slice_at(5100 - 100.0 * index));
    many.back().stream.beam = index % 2;
  }
  cut(many);
  EXPECT_TRUE(std::ranges::equal(alone.out, many[0].out));
}

TEST_P(Slicing, SmallRetunesAreUndone) {
  constexpr double sky_hz = 3000.25;
  std::vector<io::Segment> segments;
  segments.reserve(10);
  for (std::int64_t index = 0; index < 10; ++index) {
    segments.push_back({index * 10'000, static_cast<double>(index) * 10'000 / rate_hz,
                        7.0 * static_cast<double>(index) - 31.5});
  }
  const auto wave = [&](io::StreamIndex, std::int64_t at) {
    double turns = sky_hz * static_cast<double>(at);
    for (const io::Segment& segment : segments) {
      turns -= segment.frequency_offset_hz *
               std::clamp<double>(static_cast<double>(at - segment.sample_start), 0, 10'000);
    }
    return phasor(turns / rate_hz);
  };
  open(wave, 1, {}, segments);
  const Slice slice = slice_at(sky_hz);
  cut({slice});
  EXPECT_LT(miss(slice, sky_hz), filter_error);
}

TEST_P(Slicing, DamageIsNamedAndCostsLittleMoreThanItself) {
  open([](io::StreamIndex, std::int64_t at) {
    if (at == 20'000) throw io::InputError{"a bad block"};
    return Sample{1, 0};
  });
  std::vector slices{slice_at(0), slice_at(0)};
  slices[0].marks_missing = true;
  EXPECT_THAT(cut(slices), testing::ElementsAre("a bad block"));
  const auto is_missing = [](Sample sample) { return std::isnan(sample.real()); };
  EXPECT_TRUE(is_missing(slices[0].out[(20'000 - slices[0].origin) / 32 - slices[0].first]));
  EXPECT_LE(std::ranges::count_if(slices[0].out, is_missing), frame_samples / 64 / 32 + 1);
  EXPECT_EQ(std::ranges::count_if(slices[1].out, is_missing), 0);
}

TEST_P(Slicing, ABeamIsTheSumOfItsSteeredAntennas) {
  constexpr int antennas = 5;
  constexpr double tone_hz = -9000.4;
  const auto delay_ns = [](int antenna) { return 37.3 * antenna; };
  io::BeamRecipe recipe{.antennas = antennas,
                        .polarizations = 1,
                        .channels = 1,
                        .beams = {{"off", 1, 1}, {"on", 2, 2}},
                        .calibration = std::vector<Sample>(antennas, 1),
                        .unix_times_s = {1735689600, 1735689700}};
  for (int row = 0; row < 4 * antennas; ++row) {
    // The first beam spreads the antennas' phases evenly round the circle.
    const double spread_ns =
        row / antennas % 2 == 0 ? 1e9 / (center_hz + tone_hz) * (row % antennas) / antennas : 0;
    recipe.delays_ns.push_back(delay_ns(row % antennas) + spread_ns);
  }
  const test::ScratchDir folder;
  io::write_beam_recipe(recipe, folder / "a.bfr5", false);
  const auto wave = [&](io::StreamIndex stream, std::int64_t at) {
    return tone_at(tone_hz)(stream, at) *
           phasor((center_hz + tone_hz) * delay_ns(stream.beam) * 1e-9);
  };
  open(wave, antennas, {.beam_recipe = folder / "a.bfr5"});
  std::vector slices{slice_at(tone_hz), slice_at(tone_hz), slice_at(0, frame_samples),
                     slice_at(tone_hz)};
  for (Slice& slice : std::span{slices}.subspan(1)) slice.stream.beam = 1;
  slices[3].antenna = 3;
  cut(slices);
  EXPECT_LT(miss(slices[0], tone_hz, 0), antennas * filter_error);
  EXPECT_LT(miss(slices[1], tone_hz, antennas), antennas * filter_error);
  EXPECT_LT(miss(slices[2], tone_hz, antennas), antennas * filter_error);
  EXPECT_LT(miss(slices[3], tone_hz), filter_error);
}

INSTANTIATE_TEST_SUITE_P(Devices, Slicing, test::both_devices(), test::engine_name);

}  // namespace
}  // namespace multibeam::frontend
