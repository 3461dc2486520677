#pragma once

#include <cstdint>
#include <span>

#include "kernels/portable.h"

namespace multibeam::kernels {

// Weights are worked out anew for each tile of this many samples.
inline constexpr int beam_tile_samples = 64;

// An antenna's delay towards one beam, in the middle of one tile.
struct alignas(8) Steer {
  float turns = 0;  // of phase, at the channel's centre
  float delay_s = 0;

  [[nodiscard]] MULTIBEAM_SHARED float turns_at(float offset_hz) const {
    return turns + offset_hz * delay_s;
  }
};

// For each subband, the matrix product beam = Σ gain · exp(-2πi · turns) · antenna. The spans are
// in host memory.
struct BeamSum {
  const Complex* antennas = nullptr;  // [subband][antenna][antenna_stride]
  std::int64_t antenna_stride = 0;    // whole tiles
  std::int64_t samples = 0;
  std::span<const Complex> gains;     // by antenna
  std::span<const float> offsets_hz;  // by subband, from the channel's centre
  std::span<const Steer> steers;      // [tile][beam][antenna]
  std::span<Complex* const> outputs;  // [beam][subband]; null for one that is not wanted

  [[nodiscard]] int beams() const { return static_cast<int>(outputs.size() / offsets_hz.size()); }
  [[nodiscard]] int tiles() const {
    return static_cast<int>((samples + beam_tile_samples - 1) / beam_tile_samples);
  }
};

}  // namespace multibeam::kernels
