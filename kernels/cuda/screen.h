#pragma once

// The screen takes passes in half precision, and lists the *suspects*: those in which something may
// be reported, or be the best of its kind. Only they are searched in float32. Its FFTs run two at a
// time: a *twin series* is one polarisation at two passes, or at a base (interpolation.h) on its
// bins and between them. An odd batch's last pass is its own twin.

#include "kernels/cuda/batch.h"
#include "kernels/cuda/gaussians.h"
#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

// Every bar is lowered by this share. Rounding moves a power that is near a bar by about 2^-10 of
// it, so that is some 30 standard deviations; docs/gpu-engine.md has the conditions.
inline constexpr float screen_margin = 1.0F / 32;
// A spectrum with a peak this far over its mean is a suspect anyway, as its errors are not even.
inline constexpr float highest_screened_peak = 64;
inline constexpr int shortest_screened = 8192;
// The mean power of a sample, scaled so that neither it nor a long spectrum leaves half's range.
inline constexpr float rough_sample_power = 1.0F / 16384;

using HalfPair = std::uint32_t;

[[nodiscard]] MULTIBEAM_SHARED int twin_series(const Batch& batch) {
  return (batch.pass_count + 1) / 2 * batch.polarizations;
}

struct Suspects {
  std::uint32_t* marks;  // one for each pass of the batch, zero at first
  BatchPass* passes;     // in any order
  std::uint32_t* count;
};

struct RoughOut {
  const float* levels;  // from measure_levels()
  float spike_bar;      // over the level
  Suspects suspects;
};

// `sample_power` is what flattening leaves.
void round_samples(const float2* samples, std::size_t count, float sample_power, HalfPair* rough,
                   cudaStream_t stream);

// The mean rough power of each spectrum, which no chirp changes. It is NaN, and fails every
// comparison, where it is too far from the usual for half precision.
void measure_levels(const float2* samples, int spectra, int fft_length, float sample_power,
                    float* levels, cudaStream_t stream);

// As in spectra.h. `rows` has the size of one series' samples for each twin series.
void transform_bases(const Batch& batch, const HalfPair* samples, int passes_per_base, float2* rows,
                     cudaStream_t stream);
void screen_spikes_for_lags(const Batch& batch, const HalfPair* samples, float2* rows,
                            const RoughOut& out, cudaStream_t stream);
// From what that left in `rows`.
void screen_lags(const Batch& batch, const float2* rows, float bar, const Suspects& suspects,
                 cudaStream_t stream);

inline constexpr int screened_gaussian_points = 64;
inline constexpr int most_screened_spectra_per_point = 4;
inline constexpr int gaussian_filter_pairs =
    screened_gaussian_points * screened_gaussian_points / 2;
// `power` is from screen_spikes(), and `work` has room for each bin of each series.
void screen_gaussians(const Batch& batch, const HalfPair* power, const GaussianRule& rule,
                      const GaussianBar& bar, HalfPair* filters, const WorkList& work,
                      const Suspects& suspects, const DeviceLimits& limits, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
