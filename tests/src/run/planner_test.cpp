#include "src/run/planner.h"

#include <gmock/gmock.h>

#include "io/error.h"

namespace multibeam::run {
namespace {

constexpr std::int64_t mib = 1 << 20;

constexpr Needs wide_band{.threads = {.workers = 4, .readers = 2, .engines = 2},
                          .process_bytes = 30 * mib,
                          .worker = {20 * mib, 50 * mib},
                          .reader = {5 * mib, 10 * mib},
                          .engine = {.gpu = 15 * mib},
                          .usual_engine_gpu_bytes = 100 * mib,
                          .slots = {.bytes = 8 * mib, .least = 10, .read_once = 10, .wanted = 20}};

Limits machine(std::int64_t memory_mib, int gpus = 0, std::int64_t gpu_memory_mib = 0) {
  Limits limits{.threads = 4,
                .memory_bytes = memory_mib * mib,
                .gpu_memory_bytes = gpu_memory_mib * mib,
                .scratch = "."};
  for (int index = 0; index < gpus; ++index) limits.gpus.push_back({index});
  return limits;
}

auto refuses_with(const std::string& words) {
  return testing::ThrowsMessage<io::InputError>(testing::HasSubstr(words));
}

TEST(Planner, StaysInsideEveryLimitAndHoldsAWholeBand) {
  for (const int gpus : {0, 1, 2}) {
    for (std::int64_t more_mib = 0; more_mib < 1000; more_mib += 7) {
      const Limits limits = machine((gpus > 0 ? 352 : 63) + more_mib, gpus, 75 + more_mib);
      const ResourcePlan plan = plan_resources(limits, wide_band);
      EXPECT_LE(plan.memory_bytes, limits.memory_bytes);
      EXPECT_LE(plan.gpu_memory_bytes, cuda_bytes + limits.gpu_memory_bytes);
      EXPECT_GE(plan.slots(), wide_band.slots.least);
    }
  }
}

TEST(Planner, PutsBlocksInTheFastestPlaceThatHasRoom) {
  const auto places = [](const Limits& limits) {
    const ResourcePlan plan = plan_resources(limits, wide_band);
    return std::tuple{plan.workers, plan.gpu_slots, plan.host_slots, plan.scratch_slots};
  };
  EXPECT_THAT(places(machine(1000)), testing::FieldsAre(4, 0, 20, 0));
  EXPECT_THAT(places(machine(150)), testing::FieldsAre(4, 0, 3, 7));
  EXPECT_THAT(places(machine(63)), testing::FieldsAre(1, 0, 1, 9));
  EXPECT_THAT(places(machine(1000, 1, 5000)), testing::FieldsAre(4, 20, 0, 0));
  EXPECT_THAT(places(machine(1000, 1, 150)), testing::FieldsAre(1, 5, 5, 0));
}

TEST(Planner, RefusesWithTheLeastThatWouldDo) {
  EXPECT_THAT([] { plan_resources(machine(62), wide_band); }, refuses_with("63 MiB of memory"));
  EXPECT_THAT([] { plan_resources(machine(1, 2, 500), wide_band); },
              refuses_with("352 MiB of memory"));
  EXPECT_THAT([] { plan_resources(machine(1000, 1, 74), wide_band); },
              refuses_with(std::to_string(cuda_bytes / mib + 75) + " MiB of GPU memory"));
  Limits with_pipe = machine(63);
  with_pipe.input_bytes = 100 * mib;
  EXPECT_THAT([&] { plan_resources(with_pipe, wide_band); }, refuses_with("163 MiB of memory"));
}

}  // namespace
}  // namespace multibeam::run
