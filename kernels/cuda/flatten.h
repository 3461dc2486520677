#pragma once

#include <cstddef>

#include "kernels/cuda/fft_plan.h"

namespace multibeam::kernels::gpu {

// Divides each chunk's spectrum by its running mean, in place.
class Flattener {
 public:
  Flattener(std::size_t samples, int chunk, int boxcar);

  [[nodiscard]] std::size_t work_bytes() const;
  void run(float2* samples, void* work, cudaStream_t stream) const;

 private:
  std::size_t samples_;
  int chunk_;
  int boxcar_;
  FftPlan fft_;
};

}  // namespace multibeam::kernels::gpu
