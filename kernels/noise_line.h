#pragma once

#include <cfloat>
#include <cmath>

#include "kernels/portable.h"

// The noise of a filterbank, measured in blocks of channels within each row.
namespace multibeam::kernels {

// One block's noise. Its mean is a straight line, which follows the slope of a passband.
struct NoiseLine {
  float level = 0;        // in the middle of the block
  float rise = 0;         // from one end to the other
  float per_sigma = 0;    // 0 if the block holds no usable noise
  float skew = 0;         // 2 for one spectrum of one polarisation, and less as more are summed
  float correlation = 0;  // of neighbouring channels, as after a windowed FFT
  float pixels = 0;       // that it was fitted to
};

// From -1/2 to 1/2.
MULTIBEAM_SHARED float place_in_block(int channel, int block_channels) {
  return (static_cast<float>(channel) + 0.5F) / static_cast<float>(block_channels) - 0.5F;
}

MULTIBEAM_SHARED float in_sigmas(float power, const NoiseLine& line, float place) {
  return (power - line.level - line.rise * place) * line.per_sigma;
}

// Over the pixels whose r = in_sigmas() is within a limit, at places u. NaN is within no limit.
struct NoiseSums {
  float count = 0, u = 0, uu = 0;
  float r = 0, ur = 0, rr = 0, rrr = 0;
  float r_next = 0;   // of each r times its neighbour's
  float largest = 0;  // magnitude
};

inline constexpr float fewest_noise_pixels = 16;

// Least squares, from sums that were taken against `line`. If the noise is lost in their rounding,
// `pixels` is 0 and the deviation is an upper limit.
MULTIBEAM_SHARED NoiseLine refitted(const NoiseLine& line, const NoiseSums& sums) {
  if (sums.count < fewest_noise_pixels) return {};
  const double each = 1.0 / sums.count;
  const double mean_u = sums.u * each;
  const double mean = sums.r * each;
  const double covariance = sums.ur * each - mean_u * mean;
  const double rise = covariance / (sums.uu * each - mean_u * mean_u);
  const double explained = mean * mean + rise * covariance;
  const double variance = (sums.rr - sums.count * explained) / (sums.count - 2);
  const double rounding = 1e-5 * sums.rr * each;
  if (!(rounding > 0)) return {};
  const bool resolved = variance > rounding;
  const double sigma = std::sqrt(resolved ? variance : rounding);
  const double third = (sums.rrr - 3 * mean * sums.rr) * each + 2 * mean * mean * mean;
  return {.level = static_cast<float>(line.level + (mean - rise * mean_u) / line.per_sigma),
          .rise = static_cast<float>(line.rise + rise / line.per_sigma),
          .per_sigma = static_cast<float>(line.per_sigma / sigma),
          .skew = static_cast<float>(third / (variance * sigma)),
          .correlation = static_cast<float>((sums.r_next * each - explained) / variance),
          .pixels = resolved ? sums.count : 0};
}

// Without the pixels that are too far out to be noise. `sum_within(line, limit)` gives the block's
// NoiseSums.
template <class SumWithin>
MULTIBEAM_SHARED NoiseLine fit_noise_line(const SumWithin& sum_within) {
  constexpr float farthest_sigmas = 10;  // one spectrum's noise passes this once in 60,000 pixels
  constexpr float most_skew = 3;         // more than any power spectrum's noise has
  constexpr float core_sigmas = 3;
  constexpr int most_narrowings = 6;

  // The first pass only finds units in which a cube fits a float.
  const NoiseSums raw = sum_within(NoiseLine{.per_sigma = 1}, FLT_MAX);
  if (!(raw.largest > FLT_MIN)) return {};
  const NoiseLine units{.level = raw.r / raw.count, .per_sigma = 1 / raw.largest};
  const NoiseSums all = sum_within(units, FLT_MAX);
  NoiseLine line = refitted(units, all);
  if (line.pixels == 0) return {};  // a constant or a ramp
  if (line.skew <= most_skew && all.largest * line.per_sigma <= farthest_sigmas * units.per_sigma) {
    return line;
  }
  // Signals have swollen the deviation. Close in on the noise, and then let its own tail back in.
  float limit = core_sigmas;
  for (int narrowings = 1, widenings = 0; widenings < 2; ++narrowings) {
    const NoiseLine next = refitted(line, sum_within(line, limit));
    if (next.per_sigma == 0) break;
    if (limit == farthest_sigmas) ++widenings;
    if (next.per_sigma < 1.5F * line.per_sigma || narrowings == most_narrowings) {
      limit = farthest_sigmas;
    }
    line = next;
  }
  return line.pixels > 0 ? line : NoiseLine{};
}

}  // namespace multibeam::kernels
