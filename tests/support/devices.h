#pragma once

#include <optional>
#include <span>
#include <vector>

#include "tests/support/engines.h"

namespace multibeam::test {

// One test body for a step's two twins. Instantiate with both_devices() and engine_name().
class OnBothDevices : public OnEveryEngine {
 protected:
  kernels::Device& device() {
    if (!device_) device_ = device::open(GetParam() == "cpu" ? std::nullopt : std::optional{0});
    return *device_;
  }

  // A copy that lasts as long as the test.
  template <class T>
  std::span<T> upload(const std::vector<T>& values) {
    const std::shared_ptr<T> memory = device().allocate<T>(values.size());
    kept_.push_back(memory);
    device().copy(values.data(), values.size() * sizeof(T), memory.get());
    device().wait();
    return {memory.get(), values.size()};
  }

  template <class T>
  std::vector<T> download(std::span<T> values) {
    std::vector<T> copy(values.size());
    device().copy(values.data(), values.size_bytes(), copy.data());
    device().wait();
    return copy;
  }

 private:
  std::unique_ptr<kernels::Device> device_;
  std::vector<std::shared_ptr<void>> kept_;
};

inline auto both_devices() { return testing::Values("cpu", "gpu"); }

}  // namespace multibeam::test
