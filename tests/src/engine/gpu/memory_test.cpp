// What a GPU engine promises about device memory and the bus.

#include <gtest/gtest.h>

#include "io/error.h"
#include "kernels/cuda/runtime.h"
#include "src/device/survey.h"
#include "tests/src/engine/cases.h"
#include "tests/support/reference_search.h"

namespace multibeam::test {
namespace {

namespace gpu = kernels::gpu;

class GpuMemory : public testing::Test {
 protected:
  void SetUp() override {
    const device::GpuSurvey survey = device::survey_gpus();
    if (survey.devices.empty()) GTEST_SKIP() << survey.why_none;
  }

  const Case test_ = Case{}.scanning();
  const engine::Plan plan_ = test_.plan();
  const std::vector<kernels::Complex> samples_ = test_.samples();
};

TEST_F(GpuMemory, SamplesOnTheCardAreSearchedWithNoUploadAndLeftUnchanged) {
  const auto from_host = engine::make_gpu_engine({});
  const BlockResult expected = search_block(*from_host, plan_, samples_);

  const gpu::DeviceBuffer<kernels::Complex> on_card{std::span{samples_}};
  const auto from_card = engine::make_gpu_engine({});
  const BlockResult result = search_block(*from_card, plan_, {on_card.data(), on_card.size()});
  EXPECT_TRUE(agrees(result, {expected, expected}, 0));
  EXPECT_EQ(from_host->profile().uploaded_bytes - from_card->profile().uploaded_bytes,
            std::span{samples_}.size_bytes());
  EXPECT_GT(from_card->profile().downloaded_bytes, 0);

  std::vector<kernels::Complex> afterwards(samples_.size());
  const gpu::Stream stream;
  gpu::copy(on_card.data(), on_card.size(), afterwards.data(), stream);
  stream.finish();
  EXPECT_TRUE(afterwards == samples_);
}

TEST_F(GpuMemory, TheLeastNeedGivesTheSameRowsAndLessIsRefused) {
  const engine::GpuMemoryNeed need = engine::gpu_memory_need(plan_, {});
  EXPECT_LT(need.least_bytes, need.usual_bytes);
  const BlockResult expected = search_block(*engine::make_gpu_engine({}), plan_, samples_);
  const auto search_within = [&](std::size_t bytes) {
    return search_block(*engine::make_gpu_engine({.memory_bytes = bytes}), plan_, samples_);
  };
  EXPECT_TRUE(agrees(search_within(need.least_bytes), {expected, expected}, 1e-6));
  EXPECT_THROW(search_within(need.least_bytes / 2), io::MachineError);
}

}  // namespace
}  // namespace multibeam::test
