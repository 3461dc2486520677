#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <fstream>
#include <map>

#include "io/error.h"
#include "io/settings/keys.h"
#include "io/settings/presets.h"
#include "io/settings/settings_text.h"
#include "io/settings/toml_value.h"
#include "io/settings/work_unit_settings.h"
#include "tests/support/paths.h"

namespace multibeam::io {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::ThrowsMessage;

Settings quick_with(std::string_view assignment) {
  Settings settings = preset("quick");
  apply_setting(settings, assignment);
  return settings;
}

Settings quick_with_file(std::string_view toml) {
  const test::ScratchDir scratch;
  std::ofstream{scratch / "mine.toml", std::ios::binary} << toml;
  return GivenSettings{}.add_file(scratch / "mine.toml").over(preset("quick"));
}

auto refuses_with(const std::string& words) { return ThrowsMessage<InputError>(HasSubstr(words)); }

TEST(Presets, GiveEverySettingAValueInItsRange) {
  for (const char* name : {"quick", "full", "deep"}) {
    EXPECT_NO_THROW(GivenSettings{}.add_text(settings_text(preset(name)), name));
    EXPECT_TRUE(preset(name).kinds.contains(Kind::carrier));
  }
  EXPECT_THAT([] { preset("ful"); }, refuses_with("did you mean full?"));
}

TEST(Presets, FullAndDeepDifferOnlyInDrift) {
  Settings deep = preset("deep");
  apply_setting(deep, "max_drift_hz_s=10");
  EXPECT_EQ(deep, preset("full"));
}

TEST(Settings, TextGivesThemBack) {
  Settings asked = preset("deep");
  asked.strong_line_thresh = 1e30;
  asked.chirp_resolution = 1.0 / 3;
  EXPECT_EQ(GivenSettings{}.add_text(settings_text(asked), "text").over({}), asked);
}

TEST(Settings, ArgumentsNeedNoQuotesOrBrackets) {
  const KindSet two{Kind::spike, Kind::pulse};
  for (const char* form : {"kinds=spike,pulse", "kinds=[spike, pulse]", "Kinds = Spikes, Pulses",
                           R"(kinds=["spike", "pulse"])"}) {
    EXPECT_EQ(quick_with(form).kinds, two) << form;
  }
  EXPECT_THAT(quick_with("fft_lengths=1024,64,64").fft_lengths, ElementsAre(64, 1024));
  EXPECT_EQ(quick_with("chirp-resolution=.25").chirp_resolution, 0.25);
  EXPECT_FALSE(quick_with("merge=False").merge);
  EXPECT_THAT(
      quick_with("drift_ranges=[{limit_hz_s=2},{limit_hz_s=9,fft_lengths=64}]").drift_ranges,
      ElementsAre(DriftRange{2, {}}, DriftRange{9, {64}}));
}

TEST(Settings, AFileReadsTheSameHoweverItWasSaved) {
  const Settings clean = quick_with_file("spike_thresh = 22.5\npulse_min = 32\n");
  EXPECT_EQ(clean.spike_thresh, 22.5);
  EXPECT_EQ(clean.pulse_min, 32);
  for (const char* saved : {"\xEF\xBB\xBFspike_thresh = 22.5\r\npulse_min = 32",
                            "[search]\n\tSpike-Thresh = \"22.5\" # mine\n\npulse_min = 32.0\n"}) {
    EXPECT_EQ(quick_with_file(saved), clean) << saved;
  }
}

TEST(Settings, ALaterLineOverridesAnEarlierOne) {
  EXPECT_THAT(quick_with_file("max_drift_hz_s = 1\ndrift_ranges = [2]").drift_ranges,
              ElementsAre(DriftRange{2, {}}));
}

TEST(Settings, RefusalsSayWhereAndWhatToDo) {
  EXPECT_THAT([] { quick_with_file("\nspike_threshold = 3"); },
              refuses_with("mine.toml:2: spike_threshold is not a setting; did you mean "
                           "spike_thresh?"));
  EXPECT_THAT([] { quick_with_file("merge = true\nspike_thresh = 22,5"); },
              refuses_with("mine.toml:2: "));
  EXPECT_THAT([] { quick_with_file("[spike_thresh]\n"); }, refuses_with("single value"));
  EXPECT_THAT([] { quick_with("spike_thresh=22,5"); }, refuses_with("must be a number"));
  EXPECT_THAT([] { quick_with("spike_thresh=nan"); }, refuses_with("must be a number"));
  EXPECT_THAT([] { quick_with("spike_thresh=-1"); }, refuses_with("must be from 1 to"));
  EXPECT_THAT([] { quick_with("pulse_min=2.5"); }, refuses_with("whole number"));
  EXPECT_THAT([] { quick_with("fft_lengths=1000"); }, refuses_with("512 or 1024"));
  EXPECT_THAT([] { quick_with("kinds=gausian"); }, refuses_with("did you mean gaussian?"));
  EXPECT_THAT([] { quick_with("kinds="); }, refuses_with("at least one"));
  EXPECT_THAT([] { quick_with("a\nb=" + std::string(9999, '.')); }, refuses_with("a?b"));
  EXPECT_THAT([] { quick_with("spike_thresh"); }, refuses_with("KEY=VALUE"));
  EXPECT_THAT([] { TomlValue::read("no-such.toml"); }, refuses_with("no-such.toml"));
}

TEST(Settings, DepthHasALimit) {
  const auto repeated = [](std::string_view part, int times) {
    std::string text;
    while (times-- > 0) text += part;
    return text;
  };
  for (const char* part : {"a.", "1.", "\"=\".1.1."}) {
    EXPECT_THAT([&] { quick_with_file(repeated(part, 100'000) + "a = 1"); }, refuses_with("dots"));
  }
  EXPECT_THAT([&] { quick_with_file(repeated("a.", 40) + "a = 1"); }, refuses_with("32 deep"));
  EXPECT_THROW(quick_with("kinds=" + repeated("[", 100'000)), InputError);
  EXPECT_EQ(quick_with("drift_ranges=[" + repeated("0.5, ", 999) + "]").drift_ranges.size(), 999U);
}

TEST(Settings, ThoseGivenReplaceJustTheirKeys) {
  GivenSettings given;
  given.add_text("[mine]\nspike_thresh = 9\nmax_drift = 3", "text").add("spike_thresh=12");
  EXPECT_THAT(given.keys, ElementsAre("drift_ranges", "spike_thresh"));
  Settings expected = preset("full");
  expected.spike_thresh = 12;
  expected.drift_ranges = {{3}};
  EXPECT_EQ(given.over(preset("full")), expected);
}

using Tags = std::map<std::string, std::string, std::less<>>;

TagLookup lookup_in(const Tags& tags) {
  return [tags](std::string_view tag) {
    const auto found = tags.find(tag);
    return found == tags.end() ? std::nullopt : std::optional{found->second};
  };
}

TEST(WorkUnitSettings, FollowTheHeaderAndAddNothing) {
  Tags tags{{"analysis_fft_lengths", "88"}};
  const TomlValue deep = TomlValue::parse(settings_text(preset("deep")), "deep");
  for (const SettingKey& key : setting_keys) {
    if (key.in_header == InHeader::always) tags[std::string{key.name}] = deep.at(key.name).text();
  }
  tags["spike_thresh"] = " 17.50\n";
  const std::vector chirps{lookup_in({{"chirp_limit", "20.0"}, {"fft_len_flags", "24"}}),
                           lookup_in({{"chirp_limit", "50"}, {"fft_len_flags", "0"}})};
  const Settings settings = work_unit_settings(lookup_in(tags), chirps, "unit.sah");
  EXPECT_EQ(settings.spike_thresh, 17.5);
  EXPECT_EQ(settings.kinds, (KindSet{Kind::spike, Kind::gaussian, Kind::pulse, Kind::triplet}));
  EXPECT_THAT(settings.fft_lengths, ElementsAre(8, 16, 64));
  EXPECT_THAT(settings.drift_ranges, ElementsAre(DriftRange{20, {8, 16}}));
  EXPECT_FALSE(settings.merge);
  EXPECT_EQ(settings.strong_line_thresh, 0);

  tags.erase("pulse_thresh");
  EXPECT_THAT([&] { work_unit_settings(lookup_in(tags), chirps, "unit.sah"); },
              refuses_with("<pulse_thresh> is missing"));
}

}  // namespace
}  // namespace multibeam::io
