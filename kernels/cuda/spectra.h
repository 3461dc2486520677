#pragma once

// From samples to power and sum/max, for every series of a batch. `samples` is
// [polarization][sample]. There are three ways: fused and whole, fused and split, and the chain.

#include "kernels/cuda/batch.h"
#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

struct SpectraOut {
  PowerArray power;
  SumMaxParts sum_max;
  float least_peak = 0;  // a spectrum whose peak over its mean is lower may go without its power
};

// Whole: one kernel keeps a spectrum on chip from the chirp to its sum and maximum.
[[nodiscard]] bool fits_whole(int fft_length, const DeviceLimits& limits);
void transform_whole(const Batch& batch, const float2* samples, const SpectraOut& out,
                     cudaStream_t stream);

// Split: one kernel chirps and does the FFT's first stage, which leaves 32 shorter transforms a
// spectrum in `rows`. A second finishes them. `rows` is as large as the batch's samples.
inline constexpr int split_row_bits = 5;
inline constexpr int split_rows = 1 << split_row_bits;
[[nodiscard]] bool fits_split(int fft_length);
void transform_columns(const Batch& batch, const float2* samples, float2* rows,
                       cudaStream_t stream);
void transform_rows(const Batch& batch, const float2* rows, const SpectraOut& out,
                    cudaStream_t stream);

// At this length, transform_rows_for_lags() can stand in for transform_rows(). It also does most
// of the autocorrelation's DCT while the power is on chip, and leaves that in `rows`.
inline constexpr int fused_lags_length = 131072;
void transform_rows_for_lags(const Batch& batch, float2* rows, const SpectraOut& out,
                             cudaStream_t stream);

// The parts of a spectrum's sum/max, for a fused kernel whose transforms have `row_length` values.
[[nodiscard]] int fused_parts(int fft_length, int row_length);

// The chain: chirp(), cuFFT and power_sum_max(), each through device memory.
void chirp(const Batch& batch, const float2* samples, float2* chirped, cudaStream_t stream);
[[nodiscard]] int chain_parts(int fft_length);
void power_sum_max(const Batch& batch, const float2* bins, const SpectraOut& out,
                   cudaStream_t stream);

// The same reduction on its own, for power that is already there.
void sum_max(const Batch& batch, const float* power, const SumMaxParts& out, cudaStream_t stream);

// One SumMax for each of `spectra` spectra.
void merge_parts(const SumMaxParts& parts, std::size_t spectra, SumMax* merged,
                 cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
