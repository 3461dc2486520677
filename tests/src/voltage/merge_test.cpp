#include "src/voltage/merge.h"

#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <numeric>
#include <random>

#include "io/settings/presets.h"
#include "kernels/noise.h"

namespace multibeam::voltage {
namespace {

using io::Detection;
using io::Kind;
using Rows = std::vector<Detection>;

constexpr double rate_hz = 8192;
constexpr double block_s = 128;

const engine::Plan& plan() {
  static const engine::Plan quick =
      engine::make_plan(io::preset("quick"), {.samples = 1 << 20, .sample_rate_hz = rate_hz});
  return quick;
}

Detection spike(int length, int spectrum, double frequency_hz, double power, double drift = 0) {
  const double spectrum_s = length / rate_hz;
  return {.time_s = (spectrum + 0.5) * spectrum_s,
          .frequency_hz = frequency_hz,
          .drift_hz_s = drift,
          .fft_length = length,
          .bandwidth_hz = 1 / spectrum_s,
          .power = power,
          .duration_s = spectrum_s};
}

Detection carrier(double frequency_hz, double drift_hz_s, double power) {
  Detection row = spike(16384, 0, frequency_hz, power, drift_hz_s);
  row.kind = Kind::carrier;
  row.time_s = block_s / 2;
  row.duration_s = block_s;
  return row;
}

Rows merged(const Rows& rows, std::size_t batch = 1 << 20) {
  Merger merger{plan()};
  for (std::size_t first = 0; first < rows.size(); first += batch) {
    merger.add({rows.begin() + first, rows.begin() + std::min(first + batch, rows.size())});
  }
  const std::deque<io::Detection> kept = merger.finish();
  return {kept.begin(), kept.end()};
}

auto essentials(const Rows& rows) {
  std::vector<std::tuple<int, double, double, double, double, std::int64_t, std::int64_t>> list;
  for (const Detection& row : rows) {
    list.emplace_back(static_cast<int>(row.kind), row.time_s, row.frequency_hz, row.drift_hz_s,
                      row.power, row.fft_length, row.merged);
  }
  return list;
}

std::int64_t total_count(const Rows& rows) {
  return std::accumulate(rows.begin(), rows.end(), std::int64_t{0},
                         [](std::int64_t sum, const Detection& row) { return sum + row.merged; });
}

// Crowded, and on coarse grids, so that many rows meet and many tie.
Rows crowd(std::uint64_t seed, int count) {
  Rows rows;
  std::uint64_t position = 0;
  const auto pick = [&](int choices) {
    return static_cast<int>(kernels::random_word(seed, position++) % choices);
  };
  for (int i = 0; i < count; ++i) {
    const double frequency_hz = pick(60) * 0.5;
    const double drift_hz_s = (pick(5) - 2) * 0.25;
    Detection row = spike(4096 << pick(3), pick(4), frequency_hz, 25 << pick(3), drift_hz_s);
    row.kind = io::all_kinds[pick(6)];
    if (row.kind == Kind::carrier) row = carrier(frequency_hz, drift_hz_s, 2 << pick(4));
    if (row.kind == Kind::autocorr) row.delay_s = pick(9) / rate_hz;
    row.snr = row.null_chisqr = row.power;
    row.thresh = row.chisqr = 20;
    rows.push_back(row);
  }
  return rows;
}

RC_GTEST_PROP(Merge, DependsOnNeitherOrderNorBatches, (std::uint64_t seed, std::uint8_t count)) {
  Rows rows = crowd(seed, count);
  const auto expected = essentials(merged(rows));
  std::shuffle(rows.begin(), rows.end(), std::mt19937_64{seed});
  RC_ASSERT(essentials(merged(rows, *rc::gen::inRange(1, 40))) == expected);
}

RC_GTEST_PROP(Merge, CountsEveryRowAndKeepsTheStrongest, (std::uint64_t seed, std::uint8_t count)) {
  const Rows rows = crowd(seed, count);
  const Rows kept = merged(rows);
  RC_ASSERT(total_count(kept) == count);
  for (const Detection& row : rows) {
    RC_ASSERT(std::ranges::any_of(kept, [&](const Detection& survivor) {
      return survivor.kind == row.kind && survivor.power >= row.power;
    }));
  }
}

TEST(Merge, AFloodIsBoundedAndStillIndependentOfOrder) {
  Rows rows;
  for (int i = 0; i < 80'000; ++i) {
    const int column = i / 64;
    rows.push_back(spike(16384, i % 64, column * 2.5, 25 + 9 * kernels::random_share(3, i)));
  }
  const Rows kept = merged(rows);
  EXPECT_LE(kept.size(), 1 << 15);
  EXPECT_EQ(total_count(kept), std::ssize(rows));
  std::ranges::reverse(rows);
  EXPECT_TRUE(essentials(merged(rows, 999)) == essentials(kept));
}

TEST(Merge, ASpikeTakesInItsCopiesAtOtherLengthsAndDrifts) {
  const Rows kept = merged({spike(8192, 6, 100, 40), spike(16384, 3, 100, 90),
                            spike(16384, 3, 100.5, 30, 0.5), spike(4096, 15, 102, 25)});
  ASSERT_EQ(kept.size(), 1);
  EXPECT_EQ(kept[0].power, 90);
  EXPECT_EQ(kept[0].merged, 4);
}

TEST(Merge, SeparateSpikesStayApart) {
  EXPECT_EQ(merged({spike(16384, 3, 100, 90), spike(16384, 3, 110, 25)}).size(), 2);
  EXPECT_EQ(merged({spike(16384, 3, 100, 90), spike(16384, 4, 100, 80)}).size(), 2);
  // A brief burst has too little energy to explain a narrow spike within its wide bin.
  EXPECT_EQ(merged({spike(64, 3, 128, 60), spike(16384, 0, 100, 40)}).size(), 2);
}

TEST(Merge, ACarrierTakesInWrongDriftsButNotAToneThatCrossesIt) {
  const Rows kept = merged(
      {carrier(100, 0, 50), carrier(101, 0.1, 3), carrier(98, -0.2, 2.1), carrier(110, 0.5, 5)});
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[0].merged, 3);
  EXPECT_EQ(kept[1].drift_hz_s, 0.5);
}

TEST(Merge, TheTangentsOfACurvedLineBecomeAFewCarriersAndTonesAmongThemStay) {
  Rows rows;
  for (int step = -40; step <= 40; ++step) {
    const double along = step / 40.0;
    rows.push_back(carrier(100 - 10 * along * along, 0.3 * along, 4 + 0.2 * (step % 3)));
  }
  EXPECT_LE(merged(rows).size(), 3);  // of 81; sifting joins those that cross
  rows.push_back(carrier(97.5, 0.15, 20));
  rows.push_back(carrier(97.5, -0.15, 15));
  EXPECT_EQ(merged(rows).size(), 2);
}

TEST(Merge, TheTracksThroughABurstBecomeOneCarrier) {
  Rows rows{spike(2048, 84, 500, 960)};
  for (int drift = -9; drift <= 9; ++drift) rows.push_back(carrier(500 + drift * 43, drift, 2.9));
  const Rows kept = merged(rows);
  ASSERT_EQ(kept.size(), 2);
  EXPECT_EQ(kept[1].merged, 19);
}

TEST(Merge, TwoTonesThatSweepThroughANarrowSpikeStayApart) {
  const Rows rows{spike(16384, 10, 500, 60), carrier(500 + 5 * 43, 5, 2.9),
                  carrier(500 - 7 * 43, -7, 2.8)};
  EXPECT_EQ(merged(rows).size(), 3);
}

TEST(Merge, ARemovedLineTakesInNothingAndTheMergerStartsAfresh) {
  Merger merger{plan()};
  merger.add({carrier(110, 0.5, 5)});
  EXPECT_EQ(merger.finish({carrier(100, 0, 1e5)}).size(), 2);
  EXPECT_TRUE(merger.finish().empty());
}

}  // namespace
}  // namespace multibeam::voltage
