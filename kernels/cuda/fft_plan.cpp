#include "kernels/cuda/fft_plan.h"

#include <string>

#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {
namespace {

void check_cufft(cufftResult status) {
  if (status == CUFFT_SUCCESS) return;
  if (status == CUFFT_ALLOC_FAILED) throw OutOfGpuMemory{"cuFFT ran out of GPU memory"};
  throw GpuError{"cuFFT failed with status " + std::to_string(status)};
}

}  // namespace

FftPlan::FftPlan(int length, std::int64_t transforms, cufftType type) {
  check_cufft(cufftCreate(&handle_));
  long long size = length;
  cufftResult status = cufftSetAutoAllocation(handle_, 0);
  if (status == CUFFT_SUCCESS) {
    status = cufftMakePlanMany64(handle_, 1, &size, nullptr, 1, 0, nullptr, 1, 0, type, transforms,
                                 &work_bytes_);
  }
  if (status != CUFFT_SUCCESS) cufftDestroy(handle_);
  check_cufft(status);
}

FftPlan::~FftPlan() { cufftDestroy(handle_); }

void FftPlan::run(float2* values, int direction, void* work, cudaStream_t stream) const {
  attach(work, stream);
  check_cufft(cufftExecC2C(handle_, values, values, direction));
}

void FftPlan::run_real(float* values, float2* bins, void* work, cudaStream_t stream) const {
  attach(work, stream);
  check_cufft(cufftExecR2C(handle_, values, bins));
}

void FftPlan::attach(void* work, cudaStream_t stream) const {
  if (work_bytes_ > 0) check_cufft(cufftSetWorkArea(handle_, work));
  check_cufft(cufftSetStream(handle_, stream));
}

}  // namespace multibeam::kernels::gpu
