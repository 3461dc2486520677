// Real work units, against the results of SETI@home's own client.

#include "io/recording.h"
#include "io/results/results.h"
#include "src/validate/compare.h"
#include "tests/support/engines.h"
#include "tests/support/paths.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

engine::Plan plan_of(const io::WorkUnitHeader& header) {
  return engine::make_plan(header.settings, {.samples = header.samples,
                                             .sample_rate_hz = header.sample_rate_hz,
                                             .angle_range_deg = header.angle_range_deg,
                                             .beam_width_deg = header.beam_width_deg,
                                             .rules = io::seti_at_home_rules,
                                             .ifft_len = header.ifft_len});
}

TEST(WorkUnitPlans, HaveTheClientsPasses) {
  const auto folder = data_dir() / "workunits";
  if (!exists(folder)) GTEST_SKIP() << folder << " is not there";
  for (const auto& [name, passes] : {std::pair{"short_0444.sah", 9'609},
                                     {"berkeley_reference.sah", 58'365},
                                     {"greenbank_track.sah", 113'997},
                                     {"arecibo_track.sah", 146'015},
                                     {"arecibo_fast_scan.sah", 153'435},
                                     {"arecibo_scan.sah", 193'473}}) {
    const auto header = io::open_recording(folder / name)->info().work_unit;
    EXPECT_EQ(header ? plan_of(*header).passes.size() : 0, passes) << name;
  }
}

class QuickCases : public OnEveryEngine {
 protected:
  static void expect_official_result(const std::string& name) {
    const auto path = data_dir() / "quick" / (name + ".sah");
    if (!exists(path)) GTEST_SKIP() << path << " is not there";
    const auto recording = io::open_recording(path);
    const io::WorkUnitHeader header = recording->info().work_unit.value_or(io::WorkUnitHeader{});
    std::vector<kernels::Complex> samples(header.samples);
    recording->read({}, 0, samples);
    const BlockResult block = search_block(*make_engine(), plan_of(header), samples);

    const io::Result official = io::read_result(data_dir() / "quick" / (name + ".result.sah"));
    io::Result result{official.record, block.found, block.outcome.best};
    const auto put_on_sky = [&](io::Detection& row) {
      const bool has_bin = row.kind != io::Kind::autocorr;
      row.start_frequency_hz += has_bin ? header.base_hz : header.center_hz;
      row.frequency_hz = has_bin ? row.frequency_hz + header.base_hz : header.center_hz;
    };
    for (io::Detection& row : result.detections) put_on_sky(row);
    for (auto& best : result.best) {
      if (best) put_on_sky(*best);
    }
    const auto comparison = validate::compare(result, official, validate::strict_tolerances);
    EXPECT_TRUE(comparison.agrees() && comparison.same_order) << validate::describe(comparison);
    EXPECT_EQ(block.outcome.overflowed, official.record.overflowed);
    EXPECT_TRUE(std::ranges::equal(result.detections, official.detections, same_profile));
  }

  static bool same_profile(const io::Detection& one, const io::Detection& other) {
    return one.profile_bins == other.profile_bins &&
           std::ranges::equal(one.profile, other.profile,
                              [](int a, int b) { return std::abs(a - b) <= 1; });
  }
};

TEST_P(QuickCases, Overflow8Bit) { expect_official_result("overflow_8bit"); }
TEST_P(QuickCases, Scan2Bit) { expect_official_result("scan_2bit"); }
TEST_P(QuickCases, Scan4Bit) { expect_official_result("scan_4bit"); }
TEST_P(QuickCases, SlewWithNoAutocorrelation) { expect_official_result("slew_no_autocorr"); }
TEST_P(QuickCases, SlowScan) { expect_official_result("slow_scan"); }
TEST_P(QuickCases, Track4Bit) { expect_official_result("track_4bit"); }
TEST_P(QuickCases, Track8Bit) { expect_official_result("track_8bit"); }

INSTANTIATE_TEST_SUITE_P(Engines, QuickCases, all_engines(), engine_name);

}  // namespace
}  // namespace multibeam::test
