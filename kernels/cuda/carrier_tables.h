#pragma once

// What the carrier kernel is told about the tracks of one FFT length.
//
// A track and the next steeper one lie in the same bin in three quarters of all spectra, and one
// bin apart in the rest. So each track's sum is its neighbour's, plus a few differences of power.
//
// Slopes go in *groups*, each of which starts with a track that is summed in full. A group's
// spectra go through shared memory in *tiles*; tile k of n holds spectra k, k + n, k + 2n and so
// on, so that all tiles are equal work.

#include <cstddef>
#include <vector>

#include "kernels/cuda/runtime.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::gpu {

struct CarrierTiling {
  static constexpr int width = 128;  // bins that a block sums; a tile starts with as many zeros
  static constexpr int own_bins = width - 4;  // the last lacks its neighbour
  static constexpr int most_warps = 8;
  static constexpr int most_slopes_per_warp = 12;

  int groups, warps, slopes_per_warp;
  int tiles;
  int pitch;  // floats from one row of a tile to the next
};

// The part of one spectrum that a group's tracks can reach.
struct alignas(16) CarrierRow {
  int first_bin;  // from the block's; a multiple of four
  int bins;
  int first_track_bin;  // from `first_bin`
};

// Four places in a tile, in bytes, where a track differs from the one before it.
struct alignas(16) CarrierSteps {
  static constexpr int more = 1;  // a bit of the first place: the track has further steps
  int places[4];
};

struct CarrierTables {
  CarrierTables(const CarrierRule& rule, const DeviceLimits& limits);

  CarrierTiling tiling{};
  std::size_t shared_bytes = 0;
  std::vector<int> slopes;       // [group][warp][slope]
  std::vector<CarrierRow> rows;  // [group][spectrum]
  std::vector<int> first_steps;  // [group][tile][warp]
  std::vector<CarrierSteps> steps;
};

}  // namespace multibeam::kernels::gpu
