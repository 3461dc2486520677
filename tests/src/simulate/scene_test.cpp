#include "src/simulate/scene.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include "io/error.h"
#include "io/time.h"
#include "src/cutout/part.h"
#include "src/simulate/simulate.h"
#include "tests/support/paths.h"

namespace multibeam::simulate {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

constexpr std::string_view clean_scene = R"(seed = 7
sample_rate_hz = 4000
center_frequency_hz = 1000000
duration_s = 2
start_time = 2026-03-04T05:06:07Z
beam = [{ name = "a" }, { name = "b", ra_deg = 10, dec_deg = -5 }]
[[signal]]
kind = "pulses"
beams = [1]
offset_hz = -500
cn0_hz = 40
period_s = 0.5
width_s = 0.1
)";

TEST(Scene, IsReadInFull) {
  const Scene scene = parse_scene(clean_scene, "scene.toml");
  EXPECT_EQ(scene.seed, 7);
  EXPECT_EQ(scene.info.samples, 8000);
  EXPECT_EQ(scene.info.start_time, io::parse_time("2026-03-04 05:06:07"));
  EXPECT_EQ(scene.info.beams.at(1).dec_deg, -5);
  const Signal& signal = scene.signals.at(0);
  EXPECT_EQ(signal.shape, Shape::pulses);
  EXPECT_THAT(signal.beams, ElementsAre(1));
  EXPECT_EQ(signal.offset_hz, -500);
  EXPECT_EQ(signal.time_s, 0.05);
}

TEST(Scene, AsPeopleSaveItGivesTheSameSamples) {
  const Scene typed = parse_scene(
      "\xEF\xBB\xBFSeed = \"7\"\r\nsample-rate-hz = 4e3\r\ncenter_frequency_hz = '1e6'\r\n"
      "samples = 8000.0\r\nstart_time = \"4 Mar 2026 05:06:07\"\r\n"
      "[[beam]]\r\nname = \"a\"\r\n[[beam]]\r\nname = \"b\"\r\n"
      "[signal]\r\nkind = \"Pulse\"\r\nbeams = \"b\"\r\nfrequency_hz = 999_500\r\n"
      "cn0_hz = \"40\"\r\nperiod_s = 0.5\r\nwidth_s = 1e-1",
      "typed.toml");
  const Scene clean = parse_scene(clean_scene, "scene.toml");
  EXPECT_TRUE(beam_samples(typed, 1) == beam_samples(clean, 1));
  EXPECT_EQ(typed.info.start_time, clean.info.start_time);
}

TEST(Scene, AMistakeIsNamedWithItsFile) {
  const std::string tone = "[[signal]]\nkind = 'tone'\ncn0_hz = 5\n";
  const std::vector<std::pair<std::string, std::string>> mistakes{
      {"", "empty"},
      {"sample_rate = 5", "sample_rate_hz"},
      {"sample_rate_hz = 0", "sample_rate_hz"},
      {"samples = 10\nduration_s = 1", "one or the other"},
      {"duration_s = 1e300", "duration_s"},
      {"start_time = '01/02/2026'", "start_time"},
      {"[[beam]]\nra_deg = 4", "dec_deg"},
      {"[[signal]]\nkind = 'tome'", "tone"},
      {tone, "offset_hz"},
      {tone + "frequency_hz = 1420.0", "outside the band"},
      {tone + "offset_hz = 0\nperiod_s = 1", "period_s"},
      {tone + "offset_hz = 0\nbeams = [1]", "beams"},
      {tone + "offset_hz = 0\nbeams = ['north']", "north"},
      {tone + "offset_hz = 0\nstart_s = 500", "start_s"},
      {"[[signal]]\nkind = 'crossing'\ncn0_hz = 5\noffset_hz = 0", "width_s"},
      {"[[signal]]\nkind = 'pulses'\ncn0_hz = 5\noffset_hz = 0\nperiod_s = 1\nwidth_s = 2",
       "width_s"},
      {"background = 'x.h5'\nbeams = 2", "set by the background"}};
  for (const auto& [toml, cause] : mistakes) {
    const auto parse = [&text = toml] { parse_scene(text, "mine.toml"); };
    EXPECT_THAT(parse, testing::ThrowsMessage<io::InputError>(
                           testing::AllOf(HasSubstr("mine.toml"), HasSubstr(cause))))
        << toml;
  }
}

TEST(Scene, ABackgroundBesideItGivesTheBandAndTheSamples) {
  const test::ScratchDir folder;
  const Scene original = parse_scene(clean_scene, "scene.toml");
  cutout::save(cutout::Part{source::open_source(make_recording(original))}, folder / "real.h5",
               false);
  const Scene scene = parse_scene(
      "background = 'real.h5'\n[[signal]]\nkind = 'tone'\nbeams = 'a'\n"
      "frequency_hz = 1000100\ncn0_hz = 9",
      folder / "scene.toml");
  EXPECT_EQ(scene.signals.at(0).offset_hz, 100);
  EXPECT_FALSE(beam_samples(scene, 0) == beam_samples(original, 0));
  EXPECT_TRUE(beam_samples(scene, 1) == beam_samples(original, 1));
}

}  // namespace
}  // namespace multibeam::simulate
