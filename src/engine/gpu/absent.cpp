// What a build without CUDA has in place of this folder.

#include "io/error.h"
#include "src/device/survey.h"
#include "src/engine/engine.h"

namespace multibeam::engine {

GpuMemoryNeed gpu_memory_need(const Plan& /*plan*/, const GpuOptions& /*options*/) { return {}; }

std::unique_ptr<Engine> make_gpu_engine(const GpuOptions& /*options*/) {
  throw io::InputError{device::survey_gpus().why_none + "; use `device=cpu`"};
}

}  // namespace multibeam::engine
