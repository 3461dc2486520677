#pragma once

// Passes at neighbouring drift rates differ by a chirp that is slow within one spectrum, which is a
// short convolution in frequency. So the screen transforms only a *base* pass, at every half bin,
// and the tensor cores make its neighbours' spectra from that.

#include <algorithm>

#include "kernels/cuda/screen.h"

namespace multibeam::kernels::gpu {

// Two for each bin: on it, and half a bin higher.
inline constexpr int tap_bins = 8;
inline constexpr int tap_count = 2 * tap_bins;
// A chirp is fitted at so many moments of a spectrum.
inline constexpr int fitted_moments = 24;

struct TapFit {
  TapFit();

  float moments[fitted_moments];  // from the spectrum's middle, as shares of its duration
  float2 weights[fitted_moments][tap_count];  // of the chirp at each moment, in each tap
};

// Of one pass in one spectrum.
struct SpectrumTaps {
  uint2 of_bins[tap_bins];  // in halves: both real parts, then both imaginary ones
  int shift_bins;           // whole bins, by which the chirp moves the spectrum up
};

// A spectrum's bins may be read where they lie only if no chirp moves them farther.
inline constexpr int farthest_shift_bins = 440;

// How far a pass's chirp factor may be from its base's, in turns at the spectrum's last sample.
[[nodiscard]] inline double widest_bend_turns(int spectra, bool keeps_power) {
  constexpr double fitted_turns = 2;  // the taps are then within 0.05%
  return keeps_power ? std::min(fitted_turns, (farthest_shift_bins - 1) / (2.0 * spectra))
                     : fitted_turns;
}

// The batch's passes are in the order of their drift, and each `passes_per_base` share a base.
struct Interpolation {
  int passes_per_base;
  const TapFit* fit;
  float2* bases;       // as large as the samples of one pass, for each base
  SpectrumTaps* taps;  // [pass][spectrum]
  // [series][spectrum][position], in halves. Null if no detector reads it.
  HalfPair* power;
};

inline constexpr int interpolated_tile = 2048;  // bins

// The bin at a position of the rough power.
[[nodiscard]] inline int rough_bin_at(int position) {
  const int run = position / 8 % 4 * 2 + position % 2;
  const int step = position % interpolated_tile / 256 * 4 + position / 2 % 4;
  return position / interpolated_tile * interpolated_tile + 256 * run + 8 * step +
         position / 32 % 8;
}

void screen_spikes(const Batch& batch, const HalfPair* samples, const Interpolation& interpolation,
                   const RoughOut& out, cudaStream_t stream);

}  // namespace multibeam::kernels::gpu
