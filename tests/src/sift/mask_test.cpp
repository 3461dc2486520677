#include <gmock/gmock.h>

#include <fstream>

#include "io/error.h"
#include "io/mask_file.h"
#include "tests/support/paths.h"

namespace multibeam::test {
namespace {

std::vector<io::FrequencyRange> read_mask(std::string_view text) {
  const ScratchDir folder;
  std::ofstream{folder / "mask.csv", std::ios::binary} << text;
  return io::read_mask_file(folder / "mask.csv");
}

TEST(Mask, ReadsTheSameRangeHoweverItIsWritten) {
  for (const std::string_view text : {
           "1420500000,1420750000",
           "low_hz,high_hz\n1.4205e9,1.42075e9\n",
           "1420.5MHz, 1.42075 GHz, airport radar\n",
           "radar,1420.5 MHz,1420.75 MHz\n",
           "\xEF\xBB\xBFname;Start (MHz);Stop (MHz)\r\n\r\n\"a; b\";1420,5;1420,75\r\n",
           "Site survey, 2025\n# draft\nid,FreqMaxKHz,FreqMinKHz\n7,1420750,1420500",
           "centre_mhz\twidth_kHz\n1420.625\t250\n",
           "low,high\nMHz,MHz\n1420.5,1420.75\nEnd of list\n",
           "f1_mhz,f2_mhz\n1420.5,1420.75\n",
           "# low_mhz,high_mhz\n1420.5,1420.75\n",
           "low,high\n\"1,420,500,000\",1 420 750 000\n",
           "1420,5MHz;1420,75MHz\n",
           "Known RFI, site A\nname;low_mhz;high_mhz\nLO;1420,5;1420,75\n",
           "1420.5MHz,1420.75MHz,radar; airport\n",
           "low\thigh\tnote\n1420.5MHz\t1420.75MHz\t\n",
           "1420.5,1420.75MHz\n",
           "name,range\nradar,1420.5:1420.75MHz\n",
           "name,low_mhz,high_mhz\n12\" dish,1420.5,1420.75\n",
           "name,low_mhz,high_mhz\n\"two\n\n# lines\",1420.5,1420.75\n",
           "name;low;high\r\nM\351t\351o;1\240420,5\240MHz;1\240420,75\240MHz\r\n",
       }) {
    SCOPED_TRACE(text);
    const std::vector<io::FrequencyRange> ranges = read_mask(text);
    ASSERT_EQ(ranges.size(), 1U);
    EXPECT_DOUBLE_EQ(ranges[0].low_hz, 1420.5e6);
    EXPECT_DOUBLE_EQ(ranges[0].high_hz, 1420.75e6);
  }
  EXPECT_TRUE(read_mask("low_hz,high_hz\n").empty());
}

TEST(Mask, InchMarksSwallowNoRows) {
  EXPECT_EQ(read_mask("12\" dish,1,2\nLO,3,4\n18\" dish,5,6\n").size(), 3U);
  for (const char* text : {"radar,1,2\n\",3,4\n\",5,6\n", "\"dish,1,2\nLO,3,4\ndish 18\",5,6\n"}) {
    EXPECT_THAT([&] { read_mask(text); },
                testing::ThrowsMessage<io::InputError>(testing::HasSubstr("quotation mark")));
  }
}

TEST(Mask, NamesTheLineThatItCannotRead) {
  for (const std::string_view text :
       {"1,2\n3,many\n", "low,high\n5,\n", "1,2\n#DIV/0!,4\n", "low,high\n9,3\n",
        "1,2\nsome,words\n", "1,2\n3-4 MHz\n", "1,2\n\"open,3,4\n5,6\n", "a,b,c\n1,2,3\n",
        "low,high\n\"1,420\",\"1,421\"\n"}) {
    EXPECT_THAT([&] { read_mask(text); },
                testing::ThrowsMessage<io::InputError>(testing::HasSubstr("mask.csv:2: ")))
        << text;
  }
  EXPECT_THROW(read_mask("not a mask at all\n"), io::InputError);
}

TEST(Mask, JoinsRangesThatOverlap) {
  const io::FrequencyMask mask{{{30, 40}, {0, 20}, {5, 10}}};
  EXPECT_THAT(mask.ranges(),
              testing::ElementsAre(io::FrequencyRange{0, 20}, io::FrequencyRange{30, 40}));
  for (const double inside : {0, 15, 20, 40}) EXPECT_TRUE(mask.contains(inside));
  for (const double outside : {-1, 25, 41}) EXPECT_FALSE(mask.contains(outside));
}

}  // namespace
}  // namespace multibeam::test
