#include "src/tracks/leakage.h"

#include <gtest/gtest.h>
#include "src/tracks/sameness.h"

namespace multibeam::tracks {
namespace {

Trace carrier(double frequency_hz, float drift_hz_s, float excess) {
  return {.time_s = 50,
          .frequency_hz = frequency_hz,
          .drift_hz_s = drift_hz_s,
          .duration_s = 100,
          .bin_hz = 1,
          .excess = excess,
          .adds = 100,
          .steadiness = 1,
          .kind = io::Kind::carrier};
}

bool explains(const Trace& line, const Trace& row) {
  Leaks leaks{row};
  leaks.add(line);
  return leaks.explain_it();
}

TEST(Leakage, OnlyAFilterbanksLineExplainsATrackThatSlantsThroughItsSkirt) {
  Trace line = carrier(0, 0, 1e4);
  line.removed = true;
  const Trace slanting = carrier(25, 0.2F, 1);
  EXPECT_FALSE(explains(line, slanting));
  line.keeps_skirts = true;
  EXPECT_TRUE(explains(line, slanting));
  EXPECT_FALSE(explains(line, carrier(25, 2, 1)));
  EXPECT_FALSE(explains(line, carrier(300, 0.2F, 1)));
}

TEST(Sameness, AFaintWideLineIsNotEveryToneThatComesNearIt) {
  Trace tone = carrier(0, 0.4F, 2), wide = carrier(-220, 0, 0.04F);
  tone.keeps_skirts = wide.keeps_skirts = true;
  wide.time_s += 140;
  wide.bin_hz = 180;
  EXPECT_FALSE(follows(tone, wide));
  EXPECT_FALSE(follows(wide, tone));
  Trace earlier = wide;
  earlier.time_s -= 140;
  earlier.frequency_hz += 100;
  EXPECT_TRUE(follows(earlier, wide));

  // A tone may still begin to wander.
  Trace wandering = carrier(0.4 * 140 + 5, 0.39F, 0.2F);
  wandering.keeps_skirts = true;
  wandering.time_s += 140;
  wandering.bin_hz = 20;
  EXPECT_TRUE(follows(tone, wandering));
}

TEST(Leakage, ABurstReachesTheNextSpectrumWhateverElseItsRowHolds) {
  Trace burst = carrier(0, 0, 1000);
  burst.kind = io::Kind::spike;
  burst.duration_s = burst.adds = 1;
  Trace next = burst;
  next.time_s += 1;
  for (const bool removed : {false, true}) {
    burst.removed = removed;
    EXPECT_GT(Leaks{next}.add(burst), 0);
  }
}

}  // namespace
}  // namespace multibeam::tracks
