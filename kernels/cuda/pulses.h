#pragma once

// Folding is bound by the bandwidth of shared memory. So a screen folds bytes, with a margin for
// their rounding, and only what may matter is folded again in float32.

#include "kernels/cuda/runtime.h"
#include "kernels/cuda/windows.h"

namespace multibeam::kernels::gpu {

// A wide window's folds are dealt out in shares, so that it does not hold up one multiprocessor.
// An item of work is a window's number times fold_shares(), plus the share.
inline constexpr int folds_per_share = 512;
[[nodiscard]] int fold_shares(int width);

struct Folding {
  WindowedPower windowed;
  PulseRule rule;
  const float* limits;  // see fold_limit_index()
};

// Lists the shares that may hold a pulse, or a fold that scores as high as the best so far.
void screen_folds(const Batch& batch, const Folding& folding, const WorkList& work,
                  const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream);

// The room that find_pulses() needs in `copies`, for windows too wide for shared memory.
[[nodiscard]] std::size_t window_copy_count(int width, const DeviceLimits& limits);

// Reports the strongest pulse of each listed share.
void find_pulses(const Batch& batch, const Folding& folding, const WorkList& work, float* copies,
                 const HitSink& sink, const DeviceLimits& limits, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
