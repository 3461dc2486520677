#pragma once

#include <gtest/gtest.h>

#include <memory>
#include <string>

#include "src/device/survey.h"
#include "src/engine/engine.h"

namespace multibeam::test {

// One test body for every engine. Instantiate with all_engines() and engine_name().
class OnEveryEngine : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
    const device::GpuSurvey survey = device::survey_gpus();
    if (survey.devices.empty()) GTEST_SKIP() << survey.why_none;
  }

  [[nodiscard]] static std::unique_ptr<engine::Engine> make_engine(bool profile = false) {
    if (GetParam() == "cpu") return engine::make_cpu_engine({.threads = 3, .profile = profile});
    // A Turing card gives a thread block 64 KiB of shared memory, less what our kernels declare.
    const std::size_t shared_bytes = GetParam() == "gpu_small" ? 63 << 10 : 0;
    return engine::make_gpu_engine({.profile = profile,
                                    .fused = GetParam() != "gpu_unfused",
                                    .shared_memory_bytes = shared_bytes});
  }
};

inline auto all_engines() { return testing::Values("cpu", "gpu", "gpu_small", "gpu_unfused"); }

inline std::string engine_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace multibeam::test
