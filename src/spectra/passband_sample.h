#pragma once

#include <cstdint>
#include <limits>
#include <span>
#include <vector>

#include "io/spectra/filterbank.h"

// The spectra of some of a filterbank's coarse channels, from which their passband is measured.
namespace multibeam::spectra {

inline constexpr std::int64_t passband_sample_pixels = 1 << 24;
inline constexpr double unknown = std::numeric_limits<double>::quiet_NaN();

// The logarithm of the power in each bin.
using Curve = std::vector<double>;

// Some channels of a coarse channel.
struct Bin {
  std::int64_t first = 0;
  std::int64_t end = 0;

  [[nodiscard]] double middle() const { return static_cast<double>(first + end - 1) / 2; }
};

// In pairs that mirror each other about the DC channel. The last may be empty.
std::vector<Bin> bins_of(std::int64_t coarse);

// Without their tilts, and without those that are full of interference.
std::vector<Curve> sampled_curves(const io::Filterbank& filterbank, const io::Slab& selected,
                                  std::span<const Bin> bins);

// Of the values that are not unknown.
double median_known(Curve values);

// Of one bin of one curve.
double noise_of(std::span<const Curve> curves);

}  // namespace multibeam::spectra
