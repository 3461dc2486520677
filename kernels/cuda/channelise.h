#pragma once

// The two steps around a FilterBank's FFT.

#include <cuda_runtime_api.h>

namespace multibeam::kernels::gpu {

struct BankShape {
  int branches;
  int outputs;  // samples of each subband
};

// The inner sums, as [output sample][branch].
void filter_branches(const BankShape& shape, const float2* input, const float* taps, float2* sums,
                     cudaStream_t stream);

// From the transformed sums to [listed subband][output sample].
void gather_subbands(const BankShape& shape, const float2* bins, const int* subbands, int count,
                     float2* outputs, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
