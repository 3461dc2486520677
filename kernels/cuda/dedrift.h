#pragma once

#include "kernels/cuda/runtime.h"
#include "kernels/drift_bands.h"
#include "kernels/noise_line.h"

// The twins of kernels/cpu/dedrift.h. Each takes all rows at once, in device memory.
namespace multibeam::kernels::gpu {

struct Rows {
  float* values = nullptr;
  int count = 0;
  int width = 0;
  int stride = 0;
};

// A SumStage's tables.
struct SumTables {
  const std::int32_t* first_term = nullptr;
  const Term* terms = nullptr;
  int sums = 0;
};

// Measures the noise of each block of each row, and turns the power into sigmas in place.
// `lines` is [block][row].
void to_sigmas(const Rows& power, int block_channels, NoiseLine* lines, cudaStream_t stream);

// Adds each two neighbours. A last channel without one stands alone.
void halve_channels(const Rows& from, const Rows& to, cudaStream_t stream);

void filter_cells(const Rows& groups, const CellFilter& filter, int first_cell, const Rows& cells,
                  cudaStream_t stream);

void sum_stage(const SumTables& stage, const Rows& from, const Rows& to, cudaStream_t stream);

// Keeps only the sum of each bin's best track.
void peak_stage(const SumTables& stage, const Rows& from, std::span<float> highest,
                cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
