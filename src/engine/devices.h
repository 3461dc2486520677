#pragma once

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "kernels/portable.h"

namespace multibeam::engine {

struct GpuDevice {
  int index = 0;
  std::string name;
  int bus_width_bits = 0;
  double peak_flop_s = 0;  // float32
};

struct GpuSurvey {
  std::vector<GpuDevice> devices;  // those that this build can run on
  std::string why_none;
};

GpuSurvey survey_gpus();

// "13.0", or empty in a build without CUDA.
std::string cuda_version();

// Page-locks host memory while the result lives, so that copies to a GPU run beside its kernels.
// Best effort: memory that cannot be locked is only slower to copy.
[[nodiscard]] std::shared_ptr<void> pin_for_gpu(std::span<kernels::Complex> memory);

// A range in NVIDIA's profilers (NVTX) that ends with its scope.
class TraceRange {
 public:
  explicit TraceRange(const char* name);
  TraceRange(const TraceRange&) = delete;
  TraceRange& operator=(const TraceRange&) = delete;
  ~TraceRange();  // NOLINT(performance-trivially-destructible): it is not, with CUDA
};

}  // namespace multibeam::engine
