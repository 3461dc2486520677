#pragma once

#include "kernels/cuda/runtime.h"
#include "kernels/cuda/windows.h"

namespace multibeam::kernels::gpu {

// The room that find_triplets() needs in `hot_points`, whatever the batch's size.
[[nodiscard]] std::size_t triplet_point_count(const Windows& windows, const TripletRule& rule,
                                              const DeviceLimits& limits);

// Searches the windows that measure_windows() listed.
void find_triplets(const Batch& batch, const WindowedPower& windowed, const TripletRule& rule,
                   const WorkList& hot_windows, int* hot_points, const HitSink& sink,
                   const DeviceLimits& limits, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
