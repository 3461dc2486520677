// What a search finds, in wide, short and flawed recordings.

#include <gmock/gmock.h>

#include <limits>

#include "tests/src/search/small_search.h"

namespace multibeam::search {
namespace {

using io::Kind;
using simulate::Signal;
using testing::HasSubstr;

Signal burst(double offset_hz, double time_s) {
  return {.offset_hz = offset_hz, .cn0_hz = 800, .start_s = time_s - 0.12, .end_s = time_s + 0.12};
}

double error_hz(const io::Detection& row, const Signal& tone) {
  return std::abs(row.frequency_hz - small_center_hz - tone.offset_hz -
                  tone.drift_hz_s * row.time_s);
}

void expect_found_once(const Signal& tone) {
  SCOPED_TRACE(testing::Message{} << tone.offset_hz << " Hz, C/N0 " << tone.cn0_hz);
  const Found found = found_by(small_request(small_recording(3, 1, {tone})));
  const std::vector<io::Detection> carriers = found.of_kind(Kind::carrier);
  ASSERT_EQ(carriers.size(), 1);
  EXPECT_LE(error_hz(carriers[0], tone), small_bin_hz);
  std::vector<double> times_s;
  for (const io::Detection& spike : found.of_kind(Kind::spike)) {
    if (error_hz(spike, tone) <= spike.bandwidth_hz) times_s.push_back(spike.time_s);
  }
  std::ranges::sort(times_s);
  EXPECT_EQ(std::ranges::adjacent_find(times_s), times_s.end());
}

// Subbands are 750 Hz apart, so their edges lie at ±375 and ±1125 Hz.
TEST(WideBand, ASweptToneIsFoundOnceAtEveryStep) {
  for (int step = -12; step <= 12; ++step)
    expect_found_once({.offset_hz = 93.75 * step, .cn0_hz = 20});
  for (const double cn0_hz : {8.0, 25.0, 3000.0}) {
    for (int step = -8; step <= 8; ++step) {
      expect_found_once({.offset_hz = 375 + step * small_bin_hz / 4, .cn0_hz = cn0_hz});
    }
    expect_found_once(
        {.offset_hz = -375 - 0.45 * small_block_s, .drift_hz_s = 0.9, .cn0_hz = cn0_hz});
  }
}

TEST(WideBand, BothEndsOfTheBandAreSearched) {
  for (const double offset_hz : {-1498.0, 1498.0})
    expect_found_once({.offset_hz = offset_hz, .cn0_hz = 20});
}

TEST(WideBand, AToneThatDriftsThroughSubbandsIsFoundOnItsTrack) {
  for (const double cn0_hz : {20.0, 2000.0}) {
    const Signal tone{.offset_hz = -900, .drift_hz_s = 110, .cn0_hz = cn0_hz};
    const Found found = found_by(small_request(small_recording(3, 1, {tone}), 115));
    // A strong line is traced, and its brief visits to a subband are reported as spikes. What its
    // removal leaves, over 20 dB down, is no concern here.
    std::vector<io::Detection> rows = cn0_hz > 100 ? found.rows : found.of_kind(Kind::carrier);
    std::erase_if(rows, [&](const io::Detection& row) { return row.power < cn0_hz / 100; });
    ASSERT_EQ(rows.size(), 3) << cn0_hz;
    for (const io::Detection& row : rows) {
      EXPECT_LE(error_hz(row, tone), 2 * small_bin_hz) << cn0_hz << " at " << row.time_s;
      EXPECT_NEAR(row.drift_hz_s, tone.drift_hz_s, 0.5) << cn0_hz << " at " << row.time_s;
    }
  }
}

TEST(Steadiness, TellsALastingToneFromOneThatComesAndGoes) {
  for (const int width : {1, 3}) {
    const Signal lasting{.offset_hz = 200, .drift_hz_s = 0.7, .cn0_hz = 25};
    const Signal brief{.offset_hz = -200, .cn0_hz = 60, .start_s = 3, .end_s = 7};
    const Signal taken_out{.offset_hz = 50, .cn0_hz = 5000};
    const Found found =
        found_by(small_request(small_recording(width, 1, {lasting, brief, taken_out})));
    const auto steadiness_of = [&](const Signal& tone) {
      const std::vector<io::Detection> carriers = found.of_kind(Kind::carrier);
      return std::ranges::min(carriers, {}, [&](const auto& row) { return error_hz(row, tone); })
          .steadiness;
    };
    EXPECT_GT(steadiness_of(lasting), 0.85) << width;
    EXPECT_LT(steadiness_of(brief), 0.15) << width;
    EXPECT_TRUE(std::isnan(steadiness_of(taken_out))) << width;
  }
}

TEST(WideBand, RealSamplesHaveNoMirrorImage) {
  for (const int width : {1, 3}) {
    const Signal tone{.offset_hz = 200, .cn0_hz = 30};
    const auto recording = small_recording(width, 1, {tone});
    recording->description.real_valued = true;
    for (io::Sample& sample : recording->beams[0]) sample.imag(0);
    const auto carriers = found_by(small_request(recording)).of_kind(Kind::carrier);
    ASSERT_EQ(carriers.size(), 1) << width;
    EXPECT_LE(error_hz(carriers[0], tone), small_bin_hz);
  }
}

TEST(Search, ScalingTheSamplesChangesNothing) {
  for (const int width : {1, 3}) {
    const auto scaled_by = [width](float scale) {
      const auto recording =
          small_recording(width, 1, {{.offset_hz = 100, .cn0_hz = 9}, burst(-300, 5)});
      for (io::Sample& sample : recording->beams[0]) sample *= scale;
      return found_by(small_request(recording)).rows;
    };
    const std::vector<io::Detection> plain = scaled_by(1);
    ASSERT_GE(plain.size(), 2);
    for (const float scale : {1e-25F, 1e-6F, 1e6F, 1e25F}) {
      const std::vector<io::Detection> rows = scaled_by(scale);
      ASSERT_EQ(rows.size(), plain.size()) << scale;
      for (std::size_t row = 0; row < rows.size(); ++row) {
        EXPECT_NEAR(rows[row].frequency_hz, plain[row].frequency_hz, 1e-3);
        EXPECT_NEAR(rows[row].power / plain[row].power, 1, 1e-4);  // float32 rounding
      }
    }
  }
}

TEST(Search, BurstsAtTheEndAndInAnOverlapAreFoundOnce) {
  for (const int width : {1, 3}) {
    for (const double blocks : {0.7, 1.03, 1.6}) {
      const double end_s = blocks * small_block_s;
      const std::vector bursts{burst(-200, end_s - 0.12),
                               burst(150, std::min(blocks, 1.0) * small_block_s - 3)};
      const auto spikes =
          found_by(small_request(small_recording(width, blocks, bursts))).of_kind(Kind::spike);
      for (const Signal& signal : bursts) {
        const auto is_it = [&](const io::Detection& row) {
          return error_hz(row, signal) <= row.bandwidth_hz &&
                 std::abs(row.time_s - signal.start_s) < 0.6;
        };
        EXPECT_EQ(std::ranges::count_if(spikes, is_it), 1)
            << width << " " << blocks << " " << signal.offset_hz;
      }
    }
  }
}

TEST(Search, ABlockThatReachesFarBackDoesNotRepeatACarrier) {
  for (const double blocks : {1.03, 1.4}) {
    const auto recording =
        small_recording(1, blocks, {{.offset_hz = 100, .drift_hz_s = 0.5, .cn0_hz = 15}});
    EXPECT_EQ(found_by(small_request(recording)).of_kind(Kind::carrier).size(), 1) << blocks;
  }
}

TEST(Flaws, TimeAndFrequencyStayTrueAcrossGapsAndRetunes) {
  for (const int width : {1, 3}) {
    const auto recording =
        small_recording(width, 3, {burst(100, 14), burst(200, 22.5), burst(300, 40)});
    const auto at = [width](int stored_s) { return std::int64_t{stored_s} * 1000 * width; };
    recording->description.segments = {{}, {at(10), 12, 0}, {at(20), 100, 0}, {at(33), 113, 5000}};
    const Found found = found_by(small_request(recording));
    const std::vector<io::Detection> spikes = found.of_kind(Kind::spike);
    ASSERT_EQ(spikes.size(), 3) << width;
    const std::vector<std::pair<double, double>> truth{{16, 100}, {102.5, 200}, {120, 5300}};
    for (std::size_t index = 0; index < truth.size(); ++index) {
      EXPECT_NEAR(spikes[index].time_s, truth[index].first, 0.3);
      EXPECT_NEAR(spikes[index].frequency_hz - small_center_hz, truth[index].second, 4);
    }
    const std::vector<io::Omission>& gaps = found.record.inputs[0].not_searched;
    ASSERT_EQ(gaps.size(), 2);
    EXPECT_DOUBLE_EQ(gaps[0].region.start_s, 22);
    EXPECT_DOUBLE_EQ(gaps[0].region.end_s, 100);
    EXPECT_DOUBLE_EQ(gaps[1].region.start_s, 10);
    EXPECT_DOUBLE_EQ(gaps[1].region.end_s, 12);
    EXPECT_FALSE(found.damaged);
  }
}

TEST(Flaws, HolesAndDeadBeamsAreListedAndMakeNoDetections) {
  for (const int width : {1, 3}) {
    const auto recording = small_recording(width, 2, {}, 3);
    const int second = 1000 * width;
    std::vector<io::Sample>& samples = recording->beams[0];
    // A sloping passband, which white noise in the holes would not match.
    for (std::size_t at = 0; at + 1 < samples.size(); ++at) samples[at] += 0.7F * samples[at + 1];
    std::fill_n(samples.begin() + 3 * second, 6 * second, 0);
    std::fill_n(samples.begin() + 15 * second, 9 * second, std::numeric_limits<float>::quiet_NaN());
    samples[30 * second] = std::numeric_limits<float>::infinity();
    samples[30 * second + 1] = 1e30F;
    std::ranges::fill(recording->beams[1], 0);
    std::ranges::fill(recording->beams[2], io::Sample{-1, 3});
    Request request = small_request(recording);
    request.settings.add("kinds=all").add("autocorr_fftlen=1024").add("triplet_thresh=11");
    const Found found = found_by(request);
    EXPECT_THAT(essence(found.rows), testing::IsEmpty()) << width;
    std::vector<std::vector<double>> listed;
    for (const io::Omission& omission : found.record.inputs[0].not_searched) {
      const io::Region& region = omission.region;
      listed.push_back({1.0 * region.beam, std::round(region.start_s), std::round(region.end_s)});
    }
    std::ranges::sort(listed);
    EXPECT_EQ(listed,
              (decltype(listed){{0, 3, 9}, {0, 15, 24}, {0, 30, 30}, {1, 0, 33}, {2, 0, 33}}));
    EXPECT_EQ(found.record.inputs[0].searched.size(), 1);
  }
}

TEST(Flaws, ABadChunkIsRecordedAndTheRestIsSearched) {
  for (const int width : {1, 3}) {
    const auto recording = small_recording(width, 1, {burst(100, 3), burst(200, 12)});
    recording->damaged_sample = 8000 * width;
    const Found found = found_by(small_request(recording));
    EXPECT_TRUE(found.damaged);
    EXPECT_EQ(found.of_kind(Kind::spike).size(), 2);
    ASSERT_EQ(found.record.inputs[0].not_searched.size(), 1);
    const io::Omission& omission = found.record.inputs[0].not_searched[0];
    EXPECT_EQ(omission.reason, "a bad chunk");
    EXPECT_NEAR(omission.region.start_s, 7.87, 0.13);
    EXPECT_NEAR(omission.region.end_s, 8.13, 0.13);
  }
}

TEST(Selection, FindsWhatTheFullRunFindsThereAndReadsNoMore) {
  const auto recording = small_recording(
      6, 3, {{.offset_hz = 1125, .cn0_hz = 20}, burst(900, 20), burst(900, 40), burst(-900, 20)},
      2);
  Request request = small_request(recording);
  Found full = found_by(request);
  const std::int64_t read_in_full = std::exchange(recording->samples_read, 0);

  request.selection = {Range{small_center_hz + 800, small_center_hz + 1300}, Range{17, 30}, {"1"}};
  const Found part = found_by(request);
  std::erase_if(full.rows, [](const io::Detection& row) {
    return row.beam != 1 || row.time_s < 17 || row.time_s > 30 ||
           row.frequency_hz < small_center_hz + 800 || row.frequency_hz > small_center_hz + 1300;
  });
  EXPECT_GE(full.rows.size(), 2);
  EXPECT_EQ(essence(part.rows), essence(full.rows));
  EXPECT_EQ(part.blocks, 2);
  EXPECT_LT(recording->samples_read, read_in_full / 5);

  request.selection = {.time_s = Range{100, 200}};
  EXPECT_THAT([&] { run(request); },
              testing::ThrowsMessage<io::InputError>(HasSubstr("0:49.152 s")));
}

}  // namespace
}  // namespace multibeam::search
