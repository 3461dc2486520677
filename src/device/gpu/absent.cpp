// What a build without CUDA has in place of this folder.

#include "io/error.h"
#include "src/device/fault.h"
#include "src/device/profile.h"
#include "src/device/survey.h"

namespace multibeam::device {

bool is_gpu_fault(const std::exception& /*error*/) { return false; }

GpuSurvey survey_gpus() {
  return {.why_none = "this build has no GPU engine (docs/install.md says how to add it)"};
}

Gpu select_gpu(int /*index*/) {
  throw io::InputError{survey_gpus().why_none + "; use `device=cpu`"};
}

std::int64_t free_bytes(int /*index*/) { return 0; }

std::unique_ptr<kernels::Device> open(std::optional<int> gpu, std::size_t /*shared_bytes*/) {
  if (gpu) select_gpu(*gpu);
  return kernels::cpu::make_device();
}

std::string cuda_version() { return {}; }

TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;

}  // namespace multibeam::device
