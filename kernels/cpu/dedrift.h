#pragma once

#include <span>

#include "kernels/drift_bands.h"
#include "kernels/noise_line.h"

// The steps of the de-drift screen. Rows of cells lie `stride` apart, and hold whole bins.
namespace multibeam::kernels::cpu {

// `power` is one block of one row.
NoiseLine measure_noise(std::span<const float> power);

// For the part of a block that starts at its channel `first`. Missing power becomes 0.
void to_sigmas(std::span<const float> power, const NoiseLine& line, int first, int block_channels,
               float* sigmas);

// `sigmas` holds the filter's channels_under() the cells, and is spoiled.
void filter_cells(std::span<float> sigmas, const CellFilter& filter, std::span<float> cells);

void sum_stage(const SumStage& stage, const float* from, int from_stride, int cells, float* to,
               int to_stride);

// The last stage, which keeps only each bin's best track: of equal ones, the first slope's first
// cell. A bin with none over `least_sigmas` gets an empty peak.
void peak_stage(const SumStage& stage, const float* from, int from_stride, int first_cell,
                float least_sigmas, std::span<TrackPeak> peaks);

}  // namespace multibeam::kernels::cpu
