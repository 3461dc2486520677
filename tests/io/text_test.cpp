#include "io/text.h"

#include <gmock/gmock.h>

#include "io/error.h"
#include "io/grouped_digits.h"
#include "io/tags.h"
#include "io/time.h"

namespace multibeam::io {
namespace {

using namespace std::string_view_literals;
using testing::HasSubstr;
using testing::ThrowsMessage;

TEST(Text, EveryEncodingAndLineEndGivesTheSameText) {
  for (const std::string_view saved : {"a\né\n"sv,
                                       "\xEF\xBB\xBF"
                                       "a\r\né\r"sv,
                                       "\xFF\xFE"
                                       "a\0\r\0\n\0\xE9\0\n\0"sv,
                                       "\xFE\xFF\0a\0\n\0\xE9\0\n"sv}) {
    EXPECT_EQ(decode_text(saved), "a\né\n");
  }
  EXPECT_EQ(decode_text("a\0\xE9\0"sv, "UTF-16LE"), "aé");
  EXPECT_EQ(decode_text("é \xE9 1"), "é \uFFFD 1");
}

TEST(Text, QuotingKeepsAMessageOnOneHarmlessLine) {
  EXPECT_EQ(in_quotes("é\n\x1B[2J\xFF"), "\"é??[2J?\"");
  EXPECT_LT(in_quotes(std::string(1000, 'x')).size(), 100U);
}

TEST(Numbers, TakeEverySpellingWithOneMeaning) {
  for (const char* text : {"4000000", " 4e6 ", "'4E+06'", "+4_000_000.0", "\u00A04e6"}) {
    EXPECT_EQ(to_number(text), 4e6) << text;
    EXPECT_EQ(to_integer(text), 4'000'000) << text;
  }
  EXPECT_EQ(to_number("−2.5"), -2.5);
  EXPECT_EQ(to_integer("9007199254740993"), 9007199254740993);
  for (const char* text : {"", "1,234", "nan", "inf", "1e999", "+-1", "0x10", "4 5"}) {
    EXPECT_FALSE(to_number(text)) << text;
  }
  EXPECT_FALSE(to_integer("2.5"));
  EXPECT_FALSE(to_integer("1e19"));
}

TEST(Numbers, LoseTheirGroupsOnlyWhereThatHasOneMeaning) {
  for (const char* text : {"1420405.5", "1420405,5", "1 420 405,5", "1'420'405.5", "1,420,405.5",
                           "1.420.405,5", "14,20,405.5", "1\u202F420\u00A0405,5"}) {
    EXPECT_EQ(ungrouped(text, ""), "1420405.5") << text;
  }
  EXPECT_EQ(ungrouped("-1.420.405", "."), "-1420405");
  EXPECT_EQ(ungrouped("0,125", ""), "0.125");
  EXPECT_EQ(ungrouped("1,420", ".,"), "1.420");
  for (const char* text : {"1,420", "15.11.2025", "1.2.3", "1,5.3", "4 5", ""}) {
    EXPECT_FALSE(ungrouped(text, ".")) << text;
  }
}

TEST(Numbers, TakeUnits) {
  EXPECT_EQ(parse_frequency_hz("1420.4MHz"), 1'420'400'000);
  EXPECT_EQ(parse_frequency_hz("2.4 mhz"), 2'400'000);
  EXPECT_EQ(parse_frequency_hz("-48kS/s"), -48'000);
  EXPECT_EQ(parse_frequency_hz("500mHz"), 0.5);
  EXPECT_EQ(parse_duration_s("1.5min"), 90);
  EXPECT_EQ(parse_size_bytes("4GiB"), std::int64_t{4} << 30);
  EXPECT_EQ(parse_size_bytes("500 MB"), 500'000'000);
  EXPECT_DOUBLE_EQ(parse_angle_deg("3arcmin"), 0.05);
  EXPECT_DOUBLE_EQ(parse_angle_deg("-00:30:36"), -0.51);
  EXPECT_DOUBLE_EQ(parse_angle_deg("+12d30m"), 12.5);
  EXPECT_DOUBLE_EQ(parse_ra_deg("17h10m00s"), 257.5);
  EXPECT_DOUBLE_EQ(parse_ra_deg("257.5"), 257.5);
  EXPECT_THAT([] { parse_frequency_hz("1420,4MHz"); },
              ThrowsMessage<InputError>(HasSubstr("comma")));
  EXPECT_THROW(parse_frequency_hz("3 s"), InputError);
  EXPECT_THROW(parse_size_bytes("-1G"), InputError);
}

TEST(Time, TakesEverySpellingWithOneMeaning) {
  for (const char* text : {"2025-11-15T17:34:32Z",
                           "2025-11-15 17:34:32",
                           "2025-11-15t17:34:32,000z",
                           "20251115T173432Z",
                           "20251115173432",
                           "2025/11/15 17:34:32 UTC",
                           "2025-11-15T18:34:32+01:00",
                           "2025-11-15T12:04:32-0530",
                           "Sat, 15 Nov 2025 17:34:32 GMT",
                           "Sat Nov 15 17:34:32 2025",
                           "November 15th, 2025 5:34:32 PM",
                           "15.11.2025 17:34:32",
                           "11/15/2025 17:34:32",
                           "2025-11-15T17-34-32",
                           "1763228072",
                           "Sat Nov 15 05:34:32 PM UTC 2025",
                           "17:34:32 15-Nov-2025",
                           "2025_11_15_17_34_32",
                           "Sat Nov 15 18:34:32 2025 +0100",
                           "15-Nov-2025 12:04:32 pm-0530"}) {
    EXPECT_EQ(iso_text(parse_time(text)), "2025-11-15T17:34:32Z") << text;
  }
  EXPECT_EQ(iso_text(parse_time("MJD 60994.5")), "2025-11-15T12:00:00Z");
  EXPECT_EQ(iso_text(parse_time("1969-12-31T23:59:59.1234567891Z")),
            "1969-12-31T23:59:59.123456789Z");
  EXPECT_EQ(to_mjd(parse_time("1970-01-01"), 43200), 40587.5);
}

TEST(Time, RefusesWhatIsAmbiguousOrImpossible) {
  EXPECT_THAT([] { parse_time("01/02/2024"); },
              ThrowsMessage<InputError>(HasSubstr("day or the month")));
  EXPECT_THAT([] { parse_time("2024-01-02 10:00 EST"); },
              ThrowsMessage<InputError>(HasSubstr("zone")));
  for (const char* text : {"", "today", "2025-02-30", "15/11/25", "2025-11-15T25:00", "9999-01-01",
                           "60994.5", "2025111", "1701011200000", "2013-070120--:37:40"}) {
    EXPECT_THROW(parse_time(text), InputError) << text;
  }
}

TEST(Tags, ScanWhatAnXmlParserWouldRefuse) {
  const Tag top =
      find_tag(R"(<top> # R & D <!-- <n>1</n> --> <name_x>2</name_x><a><n> 3 </n></a><empty/>
      <data length=4 encoding="x y">a<b)",
               "top")
          .value_or(Tag{});
  EXPECT_FALSE(top.closed);
  EXPECT_EQ(top.number("n"), 3);
  EXPECT_FALSE(top.find("name"));
  const std::vector<Tag> children = top.children();
  ASSERT_EQ(children.size(), 4U);
  EXPECT_EQ(children[3].attribute("length"), "4");
  EXPECT_EQ(children[3].attribute("encoding"), "x y");
  EXPECT_EQ(children[3].body, "a<b");
}

TEST(Tags, SixBitDigitsRunFromTheLowestUp) {
  // 1 + 2 * 64 + 3 * 64^2 + 4 * 64^3 = 0x103081
  EXPECT_THAT(decode_six_bit("\n!\"\r\n#$"), testing::ElementsAre(0x81, 0x30, 0x10));
}

}  // namespace
}  // namespace multibeam::io
