#pragma once

#include "kernels/cuda/gaussians.h"

namespace multibeam::engine {

// The bar for Gaussians when an unreported fit must score above `score`.
kernels::gpu::GaussianBar gaussian_bar(const kernels::GaussianRule& rule, float score);

}  // namespace multibeam::engine
