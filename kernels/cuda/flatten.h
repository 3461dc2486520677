#pragma once

#include <cstddef>

#include "kernels/cuda/fft_plan.h"

namespace multibeam::kernels::gpu {

// Divides each chunk's spectrum by its running mean.
class Flattener {
 public:
  Flattener(std::size_t samples, int chunk, int boxcar);

  [[nodiscard]] std::size_t work_bytes() const;
  // Only the first step reads the samples, so a graph of the second serves any block. `flat` may
  // be where they are.
  void begin(const float2* samples, float2* flat, void* work, cudaStream_t stream) const {
    fft_.run_forward(samples, flat, work, stream);
  }
  void finish(float2* flat, void* work, cudaStream_t stream) const;

 private:
  std::size_t samples_;
  int chunk_;
  int boxcar_;
  FftPlan fft_;
};

}  // namespace multibeam::kernels::gpu
