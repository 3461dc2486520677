#pragma once

#include <cstdint>
#include <vector>

// The straight tracks along which a filterbank is summed. A slope is in channels a row.
//
// A tone of slope s is smeared over s channels of each row, and a line has a width of its own. So
// the tracks are cut into bands, each with a filter of one width, sampled in cells of a third of
// it. A filter twice as wide has half the cells and no more tracks to a cell, so all the wide bands
// together cost little.
namespace multibeam::kernels::slab {

// Each bin of this many cells reports only its best track.
inline constexpr int cells_per_bin = 128;

// Up to 4,096 rows.
inline constexpr int most_stages = 3;

// Cell c of a sum takes cell c + offset of this row of the stage before.
struct RowTerm {
  std::int32_t row = 0;
  std::int32_t offset = 0;
};

// The same, as a distance in the array of the stage before.
using Term = std::int32_t;

// Sums over groups of rows, each for the slopes that the next stage needs. Tracks of like slope
// share them, so the cost grows with the logarithm of the number of rows.
struct SumStage {
  std::vector<std::int32_t> first_term{0};  // of each sum, and the end of the last
  std::vector<RowTerm> terms;
  int extra_cells = 0;  // that each sum needs beyond the cells that are being searched

  [[nodiscard]] int sums() const { return static_cast<int>(first_term.size()) - 1; }
};

// Cell i adds `taps` groups of 2^halvings channels, from group i on. With no taps, cells are half
// a channel apart: they take one channel, and the two about a boundary, in turn.
struct CellFilter {
  int halvings = 0;
  int taps = 0;
  float gain = 1;  // which gives a whole track's sum a variance of 1

  [[nodiscard]] double cell_channels() const { return taps == 0 ? 0.5 : 1 << halvings; }
  [[nodiscard]] double width_channels() const { return taps == 0 ? 1.5 : taps << halvings; }
  [[nodiscard]] double channel_of(int cell) const {
    return taps == 0 ? cell / 2.0 : (cell + taps / 2.0) * cell_channels() - 0.5;
  }
};

struct DriftBand {
  CellFilter filter;
  std::vector<double> slopes;
  int reach_cells = 0;           // filtered rows start this far before the cells that are searched
  std::vector<SumStage> stages;  // the last has one sum for each slope
};

// The level of the widest filter that these slopes need.
int level_for_slope(double steepest_slope);

// By rising width, up to `top_level`, and without their stages, which take far longer to make.
std::vector<DriftBand> drift_grid(int rows, double steepest_slope, int top_level);

std::vector<DriftBand> drift_bands(int rows, double steepest_slope, int top_level);

// Bands are searched a tile of cells at a time. This is the room for one row of a tile.
constexpr int padded_cells(int tile_cells, int extra_cells) {
  return (tile_cells + extra_cells + cells_per_bin - 1) / cells_per_bin * cells_per_bin;
}

// The floats that the filtered rows of a tile, or any one stage of its sums, may touch.
std::int64_t tile_floats(const std::vector<DriftBand>& bands, int rows, int tile_cells);

// The distance between rows, with room for the sigmas that their last cells take. Rows a multiple
// of 4 KiB apart would evict each other from the cache.
constexpr int stride_of(int cells) { return cells + 48; }

}  // namespace multibeam::kernels::slab
