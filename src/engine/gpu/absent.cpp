// What a build without CUDA has in place of this folder.

#include "io/error.h"
#include "src/engine/devices.h"
#include "src/engine/engine.h"

namespace multibeam::engine {

GpuSurvey survey_gpus() { return {.why_none = "this build has no GPU engine (it needs nvcc 12)"}; }

std::string cuda_version() { return {}; }

std::shared_ptr<void> pin_for_gpu(std::span<kernels::Complex> /*memory*/) { return nullptr; }

TraceRange::TraceRange(const char* /*name*/) {}
TraceRange::~TraceRange() = default;

GpuMemoryNeed gpu_memory_need(const Plan& /*plan*/, const GpuOptions& /*options*/) { return {}; }

std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& /*options*/) {
  throw io::InputError{survey_gpus().why_none + "; use `device=cpu`"};
}

}  // namespace multibeam::engine
