#include "src/sift/sifter.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "kernels/noise.h"
#include "src/sift/top_candidates.h"
#include "tests/src/sift/rows.h"

namespace multibeam::test {
namespace {

using io::Candidate;
using io::Detection;
using sift::sift_rows;
using testing::ElementsAre;
using Rows = std::vector<Detection>;

std::vector<std::string> flags_of(const io::RunRecord& record, const Rows& rows,
                                  const io::FrequencyMask& mask = {}) {
  std::vector<std::string> flags;
  for (const Candidate& each : sift_rows(record, rows, {mask})) flags.push_back(each.flags.text());
  return flags;
}

io::InputRecord off_scan(int start_s) {
  io::InputRecord input = scan(start_s);
  input.off_source = true;
  return input;
}

// Tones with their spikes, in three beams and scattered over a wide band.
Rows many_tones(int count) {
  Rows rows;
  for (int tone = 0; tone < count; ++tone) {
    const auto random = [&](int which) { return kernels::random_share(tone, which); };
    const Line line{1e4 + 3000.0 * tone, 1 + 9 * random(0), tone % 3};
    rows.push_back(line.carrier(5 + 20 * random(1)));
    for (int spike = 0; spike < 4; ++spike) rows.push_back(line.spike(100 * random(2 + spike), 30));
  }
  return rows;
}

TEST(Joining, OneToneIsOneCandidateAcrossKindsBlocksAndPolarizations) {
  const Line tone{1000, 2.5};
  Rows rows{tone.carrier(8, 0), tone.carrier(9, 1), tone.carrier(7, 3), tone.spike(20, 30),
            tone.spike(150, 26, 4096)};
  rows.back().polarization = 1;
  const std::vector<Candidate> found = sift_rows(record_of({scan()}), rows);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].rank, 1);
  EXPECT_EQ(found[0].kind, io::Kind::carrier);
  EXPECT_EQ(found[0].power, 9);
  EXPECT_EQ(found[0].frequency_hz, rows[1].frequency_hz);
  EXPECT_EQ(found[0].detections, 5);
  EXPECT_NEAR(found[0].duration_s, 4 * block_s, 1e-3);
  EXPECT_TRUE(std::isnan(found[0].period_s));
}

TEST(Joining, CrossingAndNeighbouringTonesStayApart) {
  const Line rising{1000, 1}, falling{1100, -1}, beside{1005, 1};
  const Rows rows{rising.carrier(20),   rising.carrier(20, 1), falling.carrier(4),
                  beside.carrier(4),    beside.carrier(4, 1),  rising.spike(50, 40),
                  falling.spike(50, 40)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 3U);
}

TEST(Joining, AToneThatCrossesARemovedLineIsKept) {
  const Rows rows{Line{1000, 1}.carrier(1e5), Line{1100, -1}.carrier(4)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, ABurstIsNotLostToAWeakLineInItsBin) {
  const Rows rows{Line{1000, 1}.carrier(5), Line{1000, 1}.spike(40, 28, 64)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, ATrainTakesItsHarmonicsAndPulsesButNoTrainBesideIt) {
  const Line line{2000, 0.5};
  const Rows rows{line.pulse(1.5, 3), line.pulse(3.0, 2.5), line.spike(40, 27, 512),
                  Line{2060, 0.5}.pulse(1.13, 2.8)};
  const std::vector<Candidate> found = sift_rows(record_of({scan()}), rows);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].period_s, 1.13);
  EXPECT_EQ(found[1].detections, 3);
}

TEST(Joining, ATrainKeepsItsPeriodThoughOneOfItsTeethIsMoreSignificant) {
  const Rows rows{Line{2000, 0.5}.pulse(1.5, 12), Line{2000, 0.5}.carrier(5.5),
                  Line{2004, 0.5}.carrier(4), Line{1996, 0.5}.carrier(4)};
  const std::vector<Candidate> found = sift_rows(record_of({scan()}), rows);
  ASSERT_EQ(found.size(), 1U);
  EXPECT_EQ(found[0].period_s, 1.5);
}

TEST(Joining, TracksThatOnlyTouchAWanderingToneGoWithItsSpikes) {
  Rows rows;
  for (int spectrum = 0; spectrum < 64; ++spectrum) {
    const double time_s = (spectrum + 0.5) * block_s / 64;
    const double drift_hz_s = 0.4 * std::cos(time_s / 10);
    const Line tangent{1000 + 4 * std::sin(time_s / 10) - drift_hz_s * time_s, drift_hz_s};
    rows.push_back(tangent.spike(time_s, 40));
    if (spectrum % 10 == 0) rows.push_back(tangent.gauged(5, 0.2));
  }
  rows.push_back(Line{900, 2}.carrier(4));
  const std::vector<Candidate> found = sift_rows(record_of({scan()}), rows);
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].drift_hz_s, 2);
  EXPECT_EQ(found[0].detections, 1);
}

TEST(Joining, ATangleOfTracksIsOneSignalButForAToneThatGoesOn) {
  Rows rows;
  for (const double drift_hz_s : {-0.3, -0.1, 0.15, 0.35}) {
    rows.push_back(Line{1000 - 50 * drift_hz_s, drift_hz_s}.carrier(4 + drift_hz_s));
  }
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 1U);
  rows.push_back(Line{987.5, 0.25}.carrier(3.9));
  rows.push_back(Line{987.5, 0.25}.carrier(3.9, 1));
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, DozensOfDelaysAreOneCandidateButForAnEchoFarAboveThem) {
  Rows rows;
  for (int delay = 1; delay <= 30; ++delay) rows.push_back(Line{}.echo(0.01 * delay));
  rows.back().power = 1000;
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
  rows.resize(5);
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 5U);
}

TEST(Joining, OnlyAFoldOfFewPeriodsGoesToTheLineThatItCrosses) {
  const Detection line = Line{1200, 0}.gauged(80, 1);
  EXPECT_EQ(sift_rows(record_of({scan()}), Rows{line, Line{1000, 5}.pulse(30, 8)}).size(), 1U);
  EXPECT_EQ(sift_rows(record_of({scan()}), Rows{line, Line{1000, 5}.pulse(1.5)}).size(), 2U);
}

TEST(Joining, AFoldThatCrossesTwoLinesDoesNotMakeThemOne) {
  const Line upper{1400, 0};
  const Rows rows{Line{1200, 0}.carrier(1e4), Line{1000, 5}.pulse(30, 40),
                  upper.spike(80, 30, 512)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, AFleetingTrackGoesToTheBurstThatItCrossesButASteadyOneStays) {
  const Line burst{1025, 0}, track{1000, 0.5};
  const auto candidates = [&](double power, double steadiness) {
    return sift_rows(record_of({scan()}),
                     Rows{track.gauged(power, steadiness), burst.spike(50, 12 * power)})
        .size();
  };
  EXPECT_EQ(candidates(5, 0.1), 1U);
  EXPECT_EQ(candidates(5, 0.9), 2U);
  // Above a power of 30 too, which a line that was taken out would have.
  EXPECT_EQ(candidates(40, 0.01), 1U);
  EXPECT_EQ(candidates(40, 0.9), 2U);
}

TEST(Joining, AFleetingTrackDoesNotMakeOneOfTheBurstsThatItCrosses) {
  const Rows rows{Line{1000, 5}.gauged(3, 0.1), Line{1100, 0}.spike(20, 90),
                  Line{1400, 0}.spike(80, 100)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, AToneThatFadesIsFollowedIntoTheNextBlockButNotOverAGap) {
  const Line tone{1000, 0.5};
  const auto candidates = [&](const Detection& later) {
    return sift_rows(record_of({scan()}), Rows{tone.gauged(5, 1), later}).size();
  };
  EXPECT_EQ(candidates(tone.gauged(4, 0.2, 1)), 1U);
  EXPECT_EQ(candidates(tone.gauged(4, 0.2, 3)), 2U);
  EXPECT_EQ(candidates(tone.gauged(4, 0.9, 3)), 1U);
  EXPECT_EQ(candidates(tone.spike(400, 30)), 2U);
}

TEST(Joining, AFastToneDoesNotTakeTheSpikeOfALineThatItCrosses) {
  const Rows rows{Line{1000, 9}.gauged(30, 1), Line{1450, 0}.spike(50, 80)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Joining, ThousandsOfTracksThroughOneCombGoToItsTeeth) {
  Rows rows;
  for (int beam = 0; beam < 7; ++beam) {
    for (int tooth = -3; tooth <= 3; ++tooth) {
      rows.push_back(Line{1000.0 + 2 * tooth, 0, beam}.gauged(25 - std::abs(tooth), 1));
    }
    for (int track = 0; track < 1500; ++track) {
      const double drift_hz_s =
          (track % 2 == 0 ? 1 : -1) * (0.2 + 0.5 * kernels::random_share(beam, track));
      const double crossing_s = 20 + 60 * kernels::random_share(beam + 7, track);
      rows.push_back(Line{1000 - drift_hz_s * crossing_s, drift_hz_s, beam}.gauged(2.3, 0.1));
    }
  }
  const std::vector<Candidate> found = sift_rows(record_of({scan(0, 7, 0.5)}), rows);
  EXPECT_LE(found.size(), 7U);
  EXPECT_FALSE(found.front().flags.empty());
}

TEST(Joining, ALineThatBendsIsFollowedFromEndToEnd) {
  Rows rows;
  double frequency_hz = 1000;
  for (int block = 0; const double drift_hz_s : {0.9, 0.6, -0.5, -0.8}) {
    rows.push_back(
        Line{frequency_hz - drift_hz_s * block * block_s, drift_hz_s}.gauged(5, 0.9, block));
    frequency_hz += drift_hz_s * block_s + 2;
    ++block;
  }
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 1U);
}

TEST(Joining, OnlyAWholeCombGoesToTheStrongLineThatItDriftsWith) {
  Rows rows{Line{1000, 1}.carrier(1e3)};
  for (int tooth = 1; tooth <= 5; ++tooth)
    rows.push_back(Line{1000.0 + 50 * tooth, 1}.carrier(2.5));
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 6U);
  for (int tooth = 1; tooth <= 30; ++tooth)
    rows.push_back(Line{1000.0 - 50 * tooth, 1}.carrier(2.5));
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 1U);
}

TEST(Joining, AToneIsFollowedFromScanToScan) {
  const Rows rows{Line{1000, 2}.carrier(5), Line{1000 + 2 * 600, 2, 0, 1}.carrier(5)};
  EXPECT_EQ(sift_rows(record_of({scan(0), scan(600)}), rows).size(), 1U);
}

TEST(Joining, FindsEveryGroupAmongThousandsInAnyOrder) {
  const io::RunRecord record = record_of({scan(0, 3)});
  Rows rows = many_tones(1500);
  const std::vector<Candidate> forward = sift_rows(record, rows);
  std::ranges::reverse(rows);
  const std::vector<Candidate> backward = sift_rows(record, rows);
  ASSERT_EQ(forward.size(), 1500U);
  ASSERT_EQ(backward.size(), 1500U);
  for (std::size_t i = 0; i < forward.size(); ++i) {
    EXPECT_EQ(forward[i].detections, 5);
    EXPECT_EQ(forward[i].frequency_hz, backward[i].frequency_hz);
  }
  EXPECT_TRUE(std::ranges::is_sorted(forward, {}, &Candidate::false_events));
}

TEST(Flags, MultibeamNeedsBeamsThatDoNotOverlap) {
  const Rows two{Line{500, 1, 0}.carrier(9), Line{500, 1, 1}.carrier(8)};
  EXPECT_THAT(flags_of(record_of({scan(0, 3, 0.5)}), two), ElementsAre("multibeam"));
  EXPECT_THAT(flags_of(record_of({scan(0, 3, 0.06)}), two), ElementsAre(""));
  EXPECT_EQ(sift_rows(record_of({scan(0, 3, 0.06)}), two)[0].beams, 2);
}

TEST(Flags, MultibeamNeedsThreeBeamsOfUnknownPlace) {
  Rows rows{Line{500, 1, 0}.carrier(9), Line{500, 1, 1}.carrier(8)};
  EXPECT_THAT(flags_of(record_of({scan(0, 3)}), rows), ElementsAre(""));
  rows.push_back(Line{500, 1, 2}.carrier(8));
  EXPECT_THAT(flags_of(record_of({scan(0, 3)}), rows), ElementsAre("multibeam"));
}

TEST(Flags, ASourceMayDriftFromOneBeamIntoTheNext) {
  io::InputRecord moving = scan(0, 2, 0.2);
  moving.info.slew_deg_s = 0.004;
  const Line first{500, 1, 0}, second{500, 1, 1};
  EXPECT_THAT(flags_of(record_of({moving}), {first.carrier(5), second.carrier(4)}),
              ElementsAre(""));
  EXPECT_THAT(flags_of(record_of({moving}), {first.spike(30, 50), second.spike(30, 40)}),
              ElementsAre("multibeam"));
}

TEST(Flags, TrainsInTwoBeamsMustShareAPeriod) {
  const io::RunRecord record = record_of({scan(0, 2, 0.5)});
  const Detection train = Line{500, 0, 0}.pulse(1.5);
  EXPECT_THAT(flags_of(record, {train, Line{500, 0, 1}.pulse(1.31)}), ElementsAre("", ""));
  EXPECT_THAT(flags_of(record, {train, Line{500, 0, 1}.pulse(1.5)}), ElementsAre("multibeam"));
}

TEST(Flags, OffSourceFollowsTheDriftAcrossTheGap) {
  const io::RunRecord record = record_of({scan(0), off_scan(400)});
  const Detection on = Line{500, 3}.carrier(6);
  EXPECT_THAT(flags_of(record, {on, Line{500 + 3 * 400, 3, 0, 1}.carrier(6)}),
              ElementsAre("off_source"));
  EXPECT_THAT(flags_of(record, {on, Line{500, 3, 0, 1}.carrier(6)}), ElementsAre("off_source"))
      << "it was set back between the scans";
  EXPECT_THAT(flags_of(record, {on, Line{-4000, 3, 0, 1}.carrier(6)}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {on, Line{500 + 3 * 400 + 6 * 53, -3, 0, 1}.carrier(6)}),
              ElementsAre(""));
}

TEST(Flags, OffSourceAllowsForWander) {
  const io::RunRecord record = record_of({scan(0), off_scan(400)});
  Detection on = Line{500, 0.1}.carrier(900);
  on.bandwidth_hz = 8;
  EXPECT_THAT(flags_of(record, {on, Line{505, -0.07, 0, 1}.carrier(12)}),
              ElementsAre("off_source"));
  EXPECT_THAT(flags_of(record, {on, Line{300, -0.07, 0, 1}.carrier(12)}), ElementsAre(""));
}

TEST(Flags, OffSourceKnowsALineByItsPlaceWhenEachScanCatchesAnotherSwing) {
  const io::RunRecord record = record_of({scan(0), off_scan(140)});
  const Detection off = Line{508, 0.01, 0, 1}.carrier(14);
  EXPECT_THAT(flags_of(record, {Line{500, 0.12}.carrier(24), off}), ElementsAre("off_source"));
  EXPECT_THAT(flags_of(record, {Line{484, 0.42}.carrier(24), off}), ElementsAre(""));
}

TEST(Flags, OffSourceSparesAToneThatPassesOtherLines) {
  const io::RunRecord record = record_of({scan(0), off_scan(140)});
  Detection wide = Line{500, 0, 0, 1}.carrier(500);
  wide.bandwidth_hz = 25;
  EXPECT_THAT(flags_of(record, {Line{480, 0.4}.carrier(4), wide}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {Line{500, 0.3}.carrier(4), Line{540, 0, 0, 1}.carrier(3)}),
              ElementsAre(""));
}

TEST(Flags, OffSourceSparesASteadyToneThatAFleetingTrackLinesUpWith) {
  const io::RunRecord record = record_of({scan(0), off_scan(140)});
  const Detection on = Line{500, 0.6}.gauged(4, 1);
  const Line exactly{584, 0.6, 0, 1}, roughly{590, 0.64, 0, 1};
  EXPECT_THAT(flags_of(record, {on, exactly.gauged(7, 0.1)}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {on, exactly.gauged(4, 0.6)}), ElementsAre("off_source"));
  EXPECT_THAT(flags_of(record, {on, roughly.gauged(7, 0.1)}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {on, roughly.gauged(4, 0.9)}), ElementsAre("off_source"));
}

TEST(Flags, OffSourceSparesAToneThatRunsStraightThroughScansPastALineOrASpike) {
  const io::RunRecord record = record_of({scan(0), off_scan(140), scan(280)});
  const Rows tone{Line{500, -0.14}.gauged(4, 1), Line{500 - 0.14 * 280, -0.14, 0, 2}.gauged(4, 1)};
  const Detection tooth = Line{490, 0, 0, 1}.gauged(3, 1);
  const Detection spike = Line{500 - 0.14 * 140, -0.14, 0, 1}.spike(30, 25, 2048);
  EXPECT_THAT(flags_of(record, {tone[0], tone[1], tooth, spike}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {tone[0], tooth}), ElementsAre("off_source"));
}

TEST(Flags, OffSourceKnowsTheSpikesOfALineThatWasTakenOutThere) {
  const io::RunRecord record = record_of({scan(0), off_scan(140)});
  Detection train = Line{500, 0, 0, 1}.carrier(900);
  train.bandwidth_hz = 6;
  EXPECT_THAT(flags_of(record, {Line{501, 0}.spike(9, 130, 256), train}),
              ElementsAre("off_source"));
  EXPECT_THAT(flags_of(record, {Line{600, 0}.spike(9, 130, 256), train}), ElementsAre(""));
}

TEST(Flags, OffSourceSeeksTheSpikesUnderAFleetingTrackWhereTheyWere) {
  const auto swing = [](double drift_hz_s, int input) {
    const Line track{500 - 20 * drift_hz_s, drift_hz_s, 0, input};
    return Rows{track.gauged(5, 0.1), track.spike(19.3, 40), track.spike(21, 40)};
  };
  Rows rows = swing(0.5, 0);
  std::ranges::copy(swing(-1.5, 1), std::back_inserter(rows));
  EXPECT_THAT(flags_of(record_of({scan(0), off_scan(140)}), rows), ElementsAre("off_source"));
}

TEST(Flags, ATrackThatCrossesASteadyToneDoesNotPassOnItsFlag) {
  const Line tone{500, 0.5, 0}, crossing{505, 0.4, 0}, elsewhere{505, 0.4, 1};
  const Rows rows{tone.gauged(5, 1), crossing.gauged(2.5, 0.2), elsewhere.gauged(2.4, 0.2)};
  const std::vector<Candidate> found = sift_rows(record_of({scan(0, 2, 0.5)}), rows);
  EXPECT_EQ(found[0].power, 5);
  EXPECT_GE(found[0].detections, 2);
  EXPECT_TRUE(found[0].flags.empty());
}

TEST(Joining, AToneThatGoesOnIsNotLostToBurstsThatItCrosses) {
  const Line tone{1000, 0.5}, bursts{1025, 0};
  const Rows rows{tone.carrier(4), tone.carrier(4, 1), bursts.spike(49.5, 70),
                  bursts.spike(51.2, 70), bursts.spike(60, 70)};
  EXPECT_EQ(sift_rows(record_of({scan()}), rows).size(), 2U);
}

TEST(Flags, OffScansWithoutAStartTimeAreWarnedOf) {
  io::RunRecord record = record_of({scan(0), off_scan(400)});
  record.inputs[1].info.start_time.reset();
  EXPECT_THAT(sift::Sifter{record}.warnings(), ElementsAre(testing::HasSubstr("`start_time`")));
  EXPECT_THAT(flags_of(record, {Line{500, 0.1}.carrier(6), Line{500, 0.1, 0, 1}.carrier(6)}),
              ElementsAre("off_source"));
}

TEST(Flags, ZeroDriftOnlyWhereDriftIsResolved) {
  const io::RunRecord record = record_of({scan()});
  EXPECT_THAT(flags_of(record, {Line{500, 0}.carrier(6)}), ElementsAre("zero_drift"));
  EXPECT_THAT(flags_of(record, {Line{500, 0.03}.carrier(6)}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {Line{500, 0}.spike(9, 40)}), ElementsAre(""));
  EXPECT_THAT(flags_of(record, {Line{500, 0}.spike(9, 40, 131072)}), ElementsAre("zero_drift"));
}

TEST(Flags, DcFollowsARetuneAndSparesAToneThatPassesThrough) {
  io::RunRecord record = record_of({scan()});
  EXPECT_THAT(flags_of(record, {Line{0, 0}.carrier(6)}), ElementsAre("zero_drift,dc"));
  EXPECT_THAT(flags_of(record, {Line{-block_s / 2, 1}.carrier(6)}), ElementsAre(""));
  record.inputs[0].info.segments.push_back({block_samples, block_s, 5e4});
  EXPECT_THAT(flags_of(record, {Line{5e4, 0}.carrier(6, 1)}), ElementsAre("zero_drift,dc"));
}

TEST(Flags, OnlyTheWeakerOfAMirroredPairIsAnImage) {
  const io::RunRecord record = record_of({scan()});
  const Detection line = Line{700, 2}.carrier(5000);
  EXPECT_THAT(flags_of(record, {line, Line{-700, -2}.carrier(6)}), ElementsAre("", "iq_image"));
  EXPECT_THAT(flags_of(record, {line, Line{-700 - 2 * block_s, 2}.carrier(6)}),
              ElementsAre("", ""));
}

TEST(Flags, ADigitalBackEndMakesNoImages) {
  io::InputRecord input = scan();
  input.info.format = "GUPPI RAW";
  EXPECT_THAT(flags_of(record_of({input}), {Line{700, 2}.carrier(5000), Line{-700, -2}.carrier(6)}),
              ElementsAre("", ""));
}

TEST(Flags, AToneThatCrossesAWanderingLinesMirrorIsNoImage) {
  Detection line = Line{700, 0}.carrier(5000);
  line.bandwidth_hz = 20;
  EXPECT_THAT(flags_of(record_of({scan()}), {line, Line{-715, 0.3}.carrier(6)}),
              ElementsAre("", ""));
}

TEST(Flags, CleanCandidatesRankBeforeStrongerMaskedOnes) {
  const io::FrequencyMask mask{{{center_hz + 400, center_hz + 700}}};
  const std::vector<Candidate> found = sift_rows(
      record_of({scan()}), Rows{Line{500, 1}.carrier(20), Line{900, 2}.carrier(4)}, {mask});
  ASSERT_EQ(found.size(), 2U);
  EXPECT_EQ(found[0].power, 4);
  EXPECT_EQ(found[1].flags.text(), "masked");
  EXPECT_EQ(found[1].rank, 2);
}

TEST(Flags, AnEchoIsJudgedByItsDelayAlone) {
  const io::RunRecord record = record_of({scan(0, 2, 0.5)});
  const io::FrequencyMask everything{{{0, 1e12}}};
  const Detection echo = Line{}.echo(0.1);
  EXPECT_THAT(flags_of(record, {echo, Line{0, 0, 1}.echo(0.11)}, everything), ElementsAre("", ""));
  EXPECT_THAT(flags_of(record, {echo, Line{0, 0, 1}.echo(0.1)}), ElementsAre("multibeam"));
}

TEST(Flags, SurviveAsText) {
  EXPECT_EQ(io::flags_from_text("dc, multibeam").text(), "multibeam,dc");
  EXPECT_TRUE(io::flags_from_text("").empty());
  EXPECT_THROW(io::flags_from_text("loud"), io::InputError);
}

TEST(Sifter, RefusesRowsThatNoSearchGives) {
  Detection row = Line{}.carrier(5);
  row.frequency_hz = io::not_applicable;
  EXPECT_THROW(sift_rows(record_of({scan()}), Rows{row}), io::InputError);
  EXPECT_THROW(sift_rows(record_of({scan()}), Rows{Line{0, 0, 0, 1}.carrier(5)}), io::InputError);
  EXPECT_TRUE(sift_rows(record_of({scan()}), {}).empty());
}

TEST(Sifter, StopsWhenThePollThrows) {
  const auto stop = [] { throw std::out_of_range{"stop"}; };
  EXPECT_THROW(sift_rows(record_of({scan(0, 3)}), many_tones(10), {.poll = stop}),
               std::out_of_range);
}

TEST(TopCandidates, AreThoseOfAWholeSiftThoughMostRowsAreDropped) {
  const io::RunRecord record = record_of({scan(0, 3)});
  const Rows rows = many_tones(5000);
  sift::TopCandidates kept;
  kept.add(rows);
  const std::vector<Candidate> top = kept.top(record, 3);
  const std::vector<Candidate> all = sift_rows(record, rows);
  ASSERT_EQ(top.size(), 3U);
  for (std::size_t i = 0; i < top.size(); ++i) {
    EXPECT_EQ(top[i].frequency_hz, all[i].frequency_hz);
    EXPECT_EQ(top[i].significance, all[i].significance);
  }
  EXPECT_EQ(std::ranges::count(sift::candidate_table(top), '\n'), 4);
  EXPECT_EQ(sift::candidate_table({}), "");
}

}  // namespace
}  // namespace multibeam::test
