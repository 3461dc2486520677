#pragma once

#include <cstddef>
#include <cstdint>

namespace multibeam::kernels::cpu {

// The detectors that watch a bin over time screen neighbouring bins together, one to a vector lane.
inline constexpr int most_lanes = 16;
using LaneSet = std::uint16_t;

// How many lanes this processor's vectors have.
int vector_lanes();

// Such as "AVX2".
const char* vector_target();

// A view of power as [spectrum][bin]. A whole vector can be read from any of its values.
struct PowerArray {
  const float* values;
  int spectra;
  int bins;
  std::size_t pitch;

  [[nodiscard]] const float* row(int spectrum) const { return values + spectrum * pitch; }

  // `count` spectra from `spectrum` on, and the bins from `bin` on.
  [[nodiscard]] PowerArray part(int spectrum, int count, int bin) const {
    return {row(spectrum) + bin, count, bins - bin, pitch};
  }
};

// With a power of two between them, a bin's values would all compete for one set of the cache.
inline std::size_t power_pitch(int bins) { return bins < 64 ? bins : bins + most_lanes; }

}  // namespace multibeam::kernels::cpu
