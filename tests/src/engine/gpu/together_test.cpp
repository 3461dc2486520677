// Small blocks that share their launches.

#include <gmock/gmock.h>

#include "tests/src/engine/cases.h"
#include "tests/support/engines.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

class Together : public OnEveryEngine {
 protected:
  Together() {
    test.settings.kinds = {io::Kind::spike, io::Kind::carrier, io::Kind::triplet};
    test.settings.fft_lengths = {8, 256, 1024};
    test.settings.spike_thresh = 14;
    test.settings.triplet_thresh = 9;
    test.settings.carrier_thresh = 12;
    test.settings.follow_ups = 300;
    test.shape.polarizations = 2;
  }

  // Each has a weak tone of its own, for the follow-up.
  std::vector<engine::FoundInBlock> search_together(engine::Engine& searcher, std::size_t count) {
    blocks.clear();
    while (blocks.size() < count) {
      TestBlock block{test.shape, ++seed};
      block.add_tone(static_cast<double>(seed) * 7.3 - 300, 0.1, seed % 2 == 0 ? 0.03 : 0.1);
      blocks.push_back(std::move(block.samples));
    }
    return searcher.search_together(
        std::vector<std::span<const kernels::Complex>>(blocks.begin(), blocks.end()));
  }

  Case test;
  std::uint64_t seed = 0;
  std::vector<std::vector<kernels::Complex>> blocks;
};

TEST_P(Together, EachBlockGivesWhatItGivesAlone) {
  const auto plan = std::make_shared<const engine::Plan>(test.plan());
  const std::size_t least_bytes =
      engine::gpu_memory_need(*plan, {.batches_blocks = true}).least_bytes;
  // With the least memory, launches begin and end in the middle of a block's passes.
  for (const std::size_t memory_bytes : {std::size_t{0}, least_bytes}) {
    const auto searcher =
        engine::make_gpu_engine({.batches_blocks = true, .memory_bytes = memory_bytes});
    const std::size_t most = searcher->most_blocks(*plan);
    ASSERT_EQ(most, 16);
    searcher->prepare(plan);
    for (const std::size_t count : {most, most, std::size_t{3}, most}) {
      const std::vector<engine::FoundInBlock> found = search_together(*searcher, count);
      ASSERT_EQ(found.size(), count);
      for (std::size_t at = 0; at < count; ++at) {
        const BlockResult alone = search_block(*make_engine(), *plan, blocks[at]);
        EXPECT_THAT(alone.found, testing::Contains(testing::Field(&io::Detection::coherent_power,
                                                                  testing::Gt(1))));
        EXPECT_TRUE(agrees({found[at].rows, found[at].outcome}, {alone, alone}, 1e-5))
            << count << " " << at;
      }
    }
  }
}

TEST_P(Together, AFloodIsLeftToBeSearchedABlockAtATime) {
  for (const double threshold : {6.5, 3.0}) {
    test.settings.spike_thresh = threshold;
    const engine::Plan plan = test.plan();
    const auto searcher = engine::make_gpu_engine({.batches_blocks = true});
    searcher->prepare(std::make_shared<const engine::Plan>(plan));
    EXPECT_THAT(search_together(*searcher, 16), testing::IsEmpty());
    const BlockResult alone = search_block(*make_engine(), plan, blocks[5]);
    EXPECT_NEAR(search_block(*searcher, plan, blocks[5]).found.size(), alone.found.size(),
                1e-4 * static_cast<double>(alone.found.size()));
  }
}

INSTANTIATE_TEST_SUITE_P(Engines, Together, testing::Values("gpu"), engine_name);

}  // namespace
}  // namespace multibeam::test
