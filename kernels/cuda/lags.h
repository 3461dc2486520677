#pragma once

// The autocorrelation: the sum and the peak of the first half of each spectrum's squared DCT. Both
// ways leave out the DCT's constant factor, as only their ratio counts.

#include "kernels/cuda/batch.h"

namespace multibeam::kernels::gpu {

// From what transform_rows_for_lags() left in `rows`.
[[nodiscard]] int fused_lag_parts();
void finish_fused_lags(const Batch& batch, const float2* rows, const SumMaxParts& out,
                       cudaStream_t stream);

// At any length: order_for_dct(), a real FFT of each spectrum, and finish_lags().
[[nodiscard]] int lag_parts(int fft_length);
void order_for_dct(const Batch& batch, const PowerArray& power, float* ordered,
                   cudaStream_t stream);
void finish_lags(const Batch& batch, const float2* bins, const SumMaxParts& out,
                 cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
