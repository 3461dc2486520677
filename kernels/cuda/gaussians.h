#pragma once

#include "kernels/cuda/batch.h"
#include "kernels/cuda/runtime.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

// Which fits matter. The best Gaussian depends on the search order, so unlike the other kinds' it
// is not raised on the device.
struct GaussianBar {
  float score;  // an unreported fit must score above this
  // A fit below either of these is neither reported nor reaches that score.
  float peak_ratio;
  float null_chisqr;
};

// Room for the summed points of one series. Short sums are made while loading, and need none.
[[nodiscard]] std::size_t gaussian_point_count(const GaussianRule& rule, int fft_length);

// `work` has room for every bin of the batch.
void find_gaussians(const Batch& batch, const PowerArray& power, const GaussianRule& rule,
                    const GaussianBar& bar, float* points, const WorkList& work,
                    const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
