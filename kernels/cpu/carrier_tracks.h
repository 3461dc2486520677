#pragma once

#include <cstddef>
#include <vector>

#include "kernels/detector_rules.h"

namespace multibeam::kernels::cpu {

// How to sum every track of a CarrierRule over a tile of bins, in two steps. Over a few spectra,
// many tracks have the same shape and differ only by a shift. Each such piece is summed once, and
// a track is the sum of its pieces. Unlike a Taylor tree, this follows track_shift() exactly.
//
// All places are offsets into one array of floats. It starts with a row for each spectrum, from
// `halo` bins before the tile to `halo` after it; the pieces' sums follow.
struct CarrierTracks {
  struct Piece {
    std::size_t first_source;  // into piece_sources
    int source_count;
    int width;
    std::size_t place;
  };

  CarrierTracks(const CarrierRule& rule, int bins);

  int tile;
  int halo;
  std::size_t row_pitch;
  std::size_t floats;
  std::vector<Piece> pieces;
  std::vector<std::size_t> piece_sources;
  int pieces_per_track;
  std::vector<std::size_t> track_sources;  // [slope, as nth_slope() counts][piece]
};

// The loops sum this many bins at once. Tiles and pieces are a multiple of it wide.
inline constexpr int carrier_step_bins = 64;

}  // namespace multibeam::kernels::cpu
