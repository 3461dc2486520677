#include "src/device/survey.h"

#include <cuda_runtime_api.h>
#include <fmt/format.h>
#include <nvtx3/nvToolsExt.h>

#include <algorithm>

#include "io/error.h"
#include "kernels/cuda/fft_plan.h"
#include "kernels/cuda/runtime.h"
#include "src/device/profile.h"

namespace multibeam::device {
namespace {

int attribute(cudaDeviceAttr name, int device) {
  int value = 0;
  cudaDeviceGetAttribute(&value, name, device);
  return value;
}

Gpu describe(int index, const cudaDeviceProp& properties) {
  const int version = 10 * properties.major + properties.minor;
  const int lanes = version <= 80 ? 64 : 128;  // float32 units of a multiprocessor
  const double core_hz = 1e3 * attribute(cudaDevAttrClockRate, index);
  return {.index = index,
          .name = properties.name,
          .bus_width_bits = properties.memoryBusWidth,
          .peak_flop_s = 2 * core_hz * lanes * properties.multiProcessorCount};
}

}  // namespace

GpuSurvey survey_gpus() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status != cudaSuccess) {
    cudaGetLastError();
    return {.why_none = status == cudaErrorInsufficientDriver
                            ? "no NVIDIA driver for CUDA " + cuda_version() + " is installed"
                            : cudaGetErrorString(status)};
  }
  GpuSurvey survey{.why_none = kernels::gpu::why_no_cufft()};
  if (!survey.why_none.empty()) return survey;
  for (int index = 0; index < count; ++index) {
    cudaDeviceProp properties{};
    if (cudaGetDeviceProperties(&properties, index) != cudaSuccess) continue;
    if (kernels::gpu::is_built_for(properties.major, properties.minor)) {
      survey.devices.push_back(describe(index, properties));
    } else {
      survey.why_none = fmt::format("this build has no code for the {} (sm_{}{})", properties.name,
                                    properties.major, properties.minor);
    }
  }
  if (!survey.devices.empty()) {
    survey.why_none.clear();
  } else if (survey.why_none.empty()) {
    survey.why_none = "no NVIDIA GPU was found";
  }
  return survey;
}

Gpu select_gpu(int index) {
  const GpuSurvey survey = survey_gpus();
  if (survey.devices.empty()) throw io::InputError{survey.why_none + "; use `device=cpu`"};
  const auto device = std::ranges::find(survey.devices, index, &Gpu::index);
  if (device == survey.devices.end()) {
    throw io::InputError{fmt::format("there is no usable GPU {}; use `device=gpu`", index)};
  }
  kernels::gpu::check(cudaSetDevice(index), "starting");
  return *device;
}

std::int64_t free_bytes(int index) {
  kernels::gpu::check(cudaSetDevice(index), "starting");
  std::size_t free = 0;
  std::size_t all = 0;
  kernels::gpu::check(cudaMemGetInfo(&free, &all), "describing itself");
  return static_cast<std::int64_t>(free);
}

std::unique_ptr<kernels::Device> open(std::optional<int> gpu, std::size_t shared_bytes) {
  return gpu ? kernels::gpu::make_device(*gpu, shared_bytes) : kernels::cpu::make_device();
}

std::string cuda_version() {
  return fmt::format("{}.{}", CUDART_VERSION / 1000, CUDART_VERSION % 1000 / 10);
}

TraceRange::TraceRange(const char* name) { nvtxRangePushA(name); }
TraceRange::~TraceRange() { nvtxRangePop(); }

}  // namespace multibeam::device
