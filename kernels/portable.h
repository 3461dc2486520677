#pragma once

#include <complex>

// Marks a formula that both engines compile.
#ifdef __CUDACC__
#define MULTIBEAM_SHARED __host__ __device__ inline
#else
#define MULTIBEAM_SHARED inline
#endif

namespace multibeam::kernels {

using Complex = std::complex<float>;

}  // namespace multibeam::kernels
