#include "src/device/fault.h"

#include "kernels/cuda/runtime.h"

namespace multibeam::device {

bool is_gpu_fault(const std::exception& error) {
  return dynamic_cast<const kernels::gpu::GpuError*>(&error) != nullptr;
}

}  // namespace multibeam::device
