#pragma once

#include <cufft.h>

#include <cstddef>
#include <cstdint>
#include <string>

namespace multibeam::kernels::gpu {

// Empty if cuFFT can be loaded. It is loaded on first use, so that the program also starts on a
// machine without CUDA.
std::string why_no_cufft();

// A cuFFT plan for transforms that lie end to end, unscaled. The caller lends it work_bytes() of
// device memory for each run, so that plans which take turns share one area.
class FftPlan {
 public:
  FftPlan(int length, std::int64_t transforms, cufftType type = CUFFT_C2C);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  [[nodiscard]] std::size_t work_bytes() const { return work_bytes_; }

  // In place. `direction` is CUFFT_FORWARD or CUFFT_INVERSE.
  void run(float2* values, int direction, void* work, cudaStream_t stream) const;
  void run_forward(const float2* values, float2* bins, void* work, cudaStream_t stream) const;
  // For a CUFFT_R2C plan: length / 2 + 1 bins from each transform.
  void run_real(float* values, float2* bins, void* work, cudaStream_t stream) const;

 private:
  void attach(void* work, cudaStream_t stream) const;

  decltype(&cufftDestroy) destroy_;
  cufftHandle handle_ = 0;
  std::size_t work_bytes_ = 0;
};

}  // namespace multibeam::kernels::gpu
