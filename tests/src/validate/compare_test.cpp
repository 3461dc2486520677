#include "src/validate/compare.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <random>

namespace multibeam::validate {
namespace {

using io::Detection;
using testing::HasSubstr;

Detection pulse(double time_s = 50) {
  return {.kind = io::Kind::pulse,
          .time_s = time_s,
          .frequency_hz = 1420e6,
          .start_frequency_hz = 1420e6,
          .fft_length = 64,
          .power = 10,
          .ra_deg = 359.999,
          .dec_deg = 20,
          .period_s = 2,
          .mean_power = 1,
          .snr = 10,
          .thresh = 10};
}

Comparison compare_rows(std::vector<Detection> ours, std::vector<Detection> theirs,
                        const Tolerances& tolerances = {}) {
  return compare({.detections = std::move(ours)}, {.detections = std::move(theirs)}, tolerances);
}

TEST(Compare, HoldsEachValueToItsTolerance) {
  struct Case {
    double Detection::*field;
    double usual;
    double strict;
  };
  for (const auto& [field, usual, strict] :
       {Case{&Detection::time_s, 1, 0.02}, Case{&Detection::start_frequency_hz, 0.01, 0.01},
        Case{&Detection::frequency_hz, 0.01, 0.01}, Case{&Detection::drift_hz_s, 0.01, 1e-4},
        Case{&Detection::period_s, 0.01, 0.01}, Case{&Detection::ra_deg, 0.0099, 0.0099},
        Case{&Detection::dec_deg, 0.01, 0.01}, Case{&Detection::power, 0.1, 0.02},
        Case{&Detection::mean_power, 0.01, 0.002}, Case{&Detection::snr, 0.1, 0.02},
        Case{&Detection::thresh, 0.1, 0.02}}) {
    const auto agrees = [moved = field](double by, const Tolerances& tolerances) {
      Detection ours = pulse();
      ours.*moved += by;
      return compare_rows({ours}, {pulse()}, tolerances).agrees();
    };
    EXPECT_TRUE(agrees(0.9 * usual, {})) << usual;
    EXPECT_FALSE(agrees(1.1 * usual, {})) << usual;
    EXPECT_TRUE(agrees(-0.9 * strict, strict_tolerances)) << strict;
    EXPECT_FALSE(agrees(-1.1 * strict, strict_tolerances)) << strict;
  }
}

TEST(Compare, HoldsWidthsAndCombsOnlyWhereBothSidesHaveThem) {
  const auto line = [](double width_hz, std::int64_t lines, double spacing_hz) {
    return Detection{.kind = io::Kind::carrier,
                     .bandwidth_hz = 3,
                     .width_hz = width_hz,
                     .lines = lines,
                     .spacing_hz = spacing_hz};
  };
  const auto verdict = [](const Detection& ours, const Detection& theirs) {
    return describe(compare_rows({ours}, {theirs}));
  };
  constexpr double none = io::not_applicable;
  const Detection comb = line(100, 500, 1000);
  EXPECT_THAT(verdict(line(100.9, 500, 1009), comb), HasSubstr("agree"));
  EXPECT_THAT(verdict(line(none, 1, none), comb), HasSubstr("agree"));
  EXPECT_THAT(verdict(line(0.02, 1, none), line(0, 1, none)), HasSubstr("agree"));
  EXPECT_THAT(verdict(line(0.04, 1, none), line(0, 1, none)), HasSubstr("width_hz is 0.04, not 0"));
  EXPECT_THAT(verdict(line(102, 500, 1000), comb), HasSubstr("width_hz is 102, not 100"));
  EXPECT_THAT(verdict(line(100, 501, 1000), comb), HasSubstr("lines is 501, not 500"));
  EXPECT_THAT(verdict(line(100, 500, 1020), comb), HasSubstr("spacing_hz is 1020, not 1000"));
  EXPECT_THAT(verdict(line(100, 1, none), comb), HasSubstr("lines is 1, not 500"));
}

TEST(Compare, RightAscensionWraps) {
  Detection ours = pulse();
  ours.ra_deg = 0.001;
  EXPECT_TRUE(compare_rows({ours}, {pulse()}).agrees());
}

TEST(Compare, OneSignalCannotPartnerTwo) {
  const Comparison doubled = compare_rows({pulse(), pulse()}, {pulse()});
  EXPECT_EQ(doubled.paired, 1);
  EXPECT_THAT(describe(doubled), HasSubstr("1 paired, 0 missing, 1 extra, 0 off"));
  EXPECT_THAT(describe(compare_rows({}, {pulse()})), HasSubstr("missing pulse"));
}

TEST(Compare, FindsThePairingThatTakingTheFirstFitWouldMiss) {
  std::vector<Detection> ours;
  std::vector<Detection> theirs;
  for (int step = 0; step < 300; ++step) {
    ours.push_back(pulse(1.5 * step));
    theirs.push_back(pulse(1.5 * step + 0.75));
  }
  std::ranges::shuffle(theirs, std::mt19937{7});
  const Comparison comparison = compare_rows(ours, theirs);
  EXPECT_TRUE(comparison.agrees());
  EXPECT_FALSE(comparison.same_order);
}

TEST(Compare, SaysWhichValueIsOff) {
  Detection ours = pulse();
  ours.power = 11;
  EXPECT_THAT(describe(compare_rows({ours}, {pulse()})), HasSubstr("power is 11, not 10"));
}

TEST(Compare, SaysHowNarrowlyALoneSignalPassed) {
  const io::Result reference{.record = {.settings = {.spike_thresh = 25}},
                             .detections = {{.power = 25.01}}};
  EXPECT_THAT(describe(compare({}, reference, {})), HasSubstr("0.040% over its threshold"));
}

TEST(Compare, CountsBestSignals) {
  io::Result reference;
  reference.best[io::index_of(io::Kind::pulse)] = pulse();
  EXPECT_TRUE(compare(reference, reference, {}).agrees());
  EXPECT_THAT(describe(compare({}, reference, {})), HasSubstr("missing best pulse"));
  io::Result ours = reference;
  ours.best[io::index_of(io::Kind::pulse)] = pulse(70);
  EXPECT_THAT(describe(compare(ours, reference, {})), HasSubstr("time_s is 70, not 50"));
}

}  // namespace
}  // namespace multibeam::validate
