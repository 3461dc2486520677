#pragma once

#include <gtest/gtest.h>

#include <string>

#include "src/device/survey.h"

namespace multibeam::spectra {

// Instantiate with "cpu" and "gpu".
class OnEachDevice : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override {
    if (GetParam() == "cpu") return;
    const device::GpuSurvey survey = device::survey_gpus();
    if (survey.devices.empty()) GTEST_SKIP() << survey.why_none;
  }
};

inline std::string device_name(const testing::TestParamInfo<std::string>& info) {
  return info.param;
}

}  // namespace multibeam::spectra
