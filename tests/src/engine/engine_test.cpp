// What every engine promises beside its arithmetic.

#include <hwy/targets.h>

#include <algorithm>
#include <set>
#include <stdexcept>
#include <thread>

#include "tests/src/engine/cases.h"
#include "tests/support/engines.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

using EngineUse = OnEveryEngine;

Case all_six_kinds() {
  Case test = Case{}.scanning();
  test.settings.fft_lengths = {8, 128, 1024, 4096};
  return test;
}

testing::AssertionResult same(const BlockResult& one, const BlockResult& other, double tolerance) {
  return agrees(one, {other, other}, tolerance);
}

TEST_P(EngineUse, SilenceGivesNothing) {
  const engine::Plan plan = all_six_kinds().plan();
  const BlockResult result =
      search_block(*make_engine(), plan, std::vector<kernels::Complex>(plan.shape.samples));
  EXPECT_TRUE(result.found.empty());
  for (const auto& best : result.outcome.best) EXPECT_FALSE(best);
}

TEST_P(EngineUse, ConstantAndPartlySilentInputGiveFiniteValues) {
  const Case test = all_six_kinds();
  std::vector<kernels::Complex> half_silent = test.samples();
  std::fill_n(half_silent.begin(), half_silent.size() / 2, 0);
  for (const auto& samples :
       {std::vector<kernels::Complex>(test.shape.samples, {3, -4}), half_silent}) {
    BlockResult result = search_block(*make_engine(), test.plan(), samples);
    EXPECT_FALSE(result.found.empty());
    for (const auto& best : result.outcome.best) {
      if (best) result.found.push_back(*best);
    }
    EXPECT_TRUE(std::ranges::all_of(result.found, [](const io::Detection& row) {
      return std::isfinite(row.power) && std::isfinite(row.mean_power) && std::isfinite(row.score);
    }));
  }
}

TEST_P(EngineUse, TheInputsScaleDoesNotMatter) {
  const Case test = all_six_kinds();
  const auto searcher = make_engine();
  const BlockResult expected = search_block(*searcher, test.plan(), test.samples());
  for (const float scale : {0x1p-40F, 0x1p40F}) {
    std::vector<kernels::Complex> samples = test.samples();
    for (kernels::Complex& sample : samples) sample *= scale;
    EXPECT_TRUE(same(search_block(*searcher, test.plan(), samples), expected, 1e-6)) << scale;
  }
}

TEST_P(EngineUse, ForgetsEarlierPlansAndBlocks) {
  Case small = Case{}.work_unit();
  small.shape.samples = 1 << 13;
  Case large = all_six_kinds();
  large.shape.polarizations = 2;
  const auto reused = make_engine();
  std::uint64_t seed = 0;
  for (const Case& test : {small, large, large, all_six_kinds(), small}) {
    const auto samples = test.samples(++seed);
    EXPECT_TRUE(same(search_block(*reused, test.plan(), samples),
                     search_block(*make_engine(), test.plan(), samples), 1e-6))
        << "block " << seed;
  }
}

TEST_P(EngineUse, CanBeAbandonedFromEitherCallbackAndUsedAgain) {
  const Case test = all_six_kinds();
  const auto samples = test.samples();
  const auto searcher = make_engine();
  const BlockResult expected = search_block(*searcher, test.plan(), samples);
  const auto ignore = [](auto&& /*unused*/) {};
  const auto give_up = [](auto&& /*unused*/) { throw std::range_error{"enough"}; };
  EXPECT_THROW(searcher->search(samples, {give_up, ignore}), std::range_error);
  EXPECT_THROW(searcher->search(samples, {ignore, give_up}), std::range_error);
  EXPECT_TRUE(same(search_block(*searcher, test.plan(), samples), expected, 1e-6));
}

TEST_P(EngineUse, CallsBackOnTheCallersThread) {
  const Case test = all_six_kinds();
  const auto searcher = make_engine();
  searcher->prepare(std::make_shared<const engine::Plan>(test.plan()));
  std::set<std::thread::id> threads;
  std::vector<double> shares{0};
  searcher->search(test.samples(),
                   {.found = [&](auto&& /*rows*/) { threads.insert(std::this_thread::get_id()); },
                    .progress =
                        [&](double share) {
                          threads.insert(std::this_thread::get_id());
                          shares.push_back(share);
                        }});
  shares.push_back(1);
  EXPECT_TRUE(threads == std::set{std::this_thread::get_id()});
  EXPECT_TRUE(std::ranges::is_sorted(shares));
}

TEST_P(EngineUse, ProfilesEveryStageOnlyWhenAsked) {
  const Case test = all_six_kinds();
  const auto quiet = make_engine();
  const auto profiled = make_engine(true);
  EXPECT_TRUE(same(search_block(*profiled, test.plan(), test.samples()),
                   search_block(*quiet, test.plan(), test.samples()), 1e-6));
  EXPECT_TRUE(quiet->profile().stages.empty());
  std::string names;
  for (const device::StageTime& stage : profiled->profile().stages) {
    names += stage.name + " ";
    EXPECT_GT(stage.calls, 0) << stage.name;
  }
  for (const char* name : {"flatten", "chirp", "fft", "power", "summax", "spike", "autocorr",
                           "gaussian", "triplet", "pulse", "carrier"}) {
    EXPECT_NE(names.find(name), std::string::npos) << name << " is not in " << names;
  }
}

INSTANTIATE_TEST_SUITE_P(Engines, EngineUse, all_engines(), engine_name);

TEST(CpuEngine, GivesTheSameBitsOnAnyNumberOfThreads) {
  Case test = all_six_kinds();
  test.settings.spike_thresh = 2.5;
  const auto search_on = [&](int threads) {
    return search_block(*engine::make_cpu_engine({.threads = threads}), test.plan(),
                        test.samples());
  };
  const BlockResult expected = search_on(1);
  for (const int threads : {2, 7, 100}) EXPECT_TRUE(same(search_on(threads), expected, 0));
}

TEST(CpuEngine, MatchesFloat64OnEveryVectorTarget) {
  Case test = all_six_kinds();
  test.shape.polarizations = 2;
  test.shape.samples = 1 << 15;
  test.settings.pulse_beams = 5;  // the widest windows are folded along time
  const auto samples = test.samples();
  const ReferenceResult expected = reference_search(test.plan(), samples);
  // Highway gives better targets lower bits.
  for (const long long without : {0LL, HWY_AVX2 - 1, HWY_SSE4 - 1, HWY_EMU128 - 1}) {
    hwy::DisableTargets(without);
    EXPECT_TRUE(agrees(search_block(*engine::make_cpu_engine({}), test.plan(), samples), expected,
                       detector_tolerance))
        << without;
  }
  hwy::DisableTargets(0);
}

}  // namespace
}  // namespace multibeam::test
