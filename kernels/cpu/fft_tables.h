#pragma once

#include <cstdint>
#include <vector>

#include "kernels/cpu/buffer.h"
#include "kernels/portable.h"

namespace multibeam::kernels::cpu {

// How to transform `width` · `columns` values with vectors of `width` lanes.
//
// The input is taken as `width` rows. The first step transforms each column, a square tile at a
// time, turns the results by their twiddle factors and transposes the tile. That leaves one vector
// for each column, and a transform along those vectors in which the lanes never meet. Its stages
// decimate in time, so vector j ends with bins j · width and up, in order.
struct FftTables {
  struct Stage {
    int radix;
    int span;                       // it joins `radix` transforms of so many vectors
    std::vector<Complex> twiddles;  // [place in the span][part from 1 on]
    std::vector<Complex> roots;     // of unity, `radix` of them
  };

  // `lanes` is a power of two. The length's prime factors are at most 7.
  FftTables(int length, int lanes);

  [[nodiscard]] static bool takes(int length);
  // The last tile overlaps the one before it, if the columns leave a part of one.
  [[nodiscard]] int first_column(int tile) const {
    return (tile + 1) * width < columns ? tile * width : columns - width;
  }

  int width;
  int columns;
  int tiles;
  // A vector of complex numbers is its real parts and then its imaginary parts.
  Buffer<float> row_twiddles;        // a vector for each row, along the columns of a tile
  Buffer<float> tile_twiddles;       // a vector for each tile, along the rows
  std::vector<std::int32_t> places;  // where the first stage wants each column
  std::vector<Stage> stages;
};

}  // namespace multibeam::kernels::cpu
