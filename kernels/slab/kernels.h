#pragma once

#include <algorithm>
#include <array>
#include <cfloat>
#include <cmath>
#include <cstdint>
#include <limits>
#include <variant>

#include "kernels/slab/drift_bands.h"
#include "kernels/slab/levels.h"

// What each kernel of a filterbank's search takes and gives. All pointers are to a device's memory.
//
// A kernel is a list of independent jobs. Its body, in the -inl.h file of its subject, is written
// once for both devices in lanes of 32 values: a warp on the GPU, and Highway's vectors on the CPU.
// Neither fuses or reorders arithmetic, so they agree to the last bit.
namespace multibeam::kernels::slab {

// A job is done by one set of lanes, or shared among a team of this many.
inline constexpr int team_size = 8;

// ---- Noise ----

// Measures the noise in blocks of one level, and makes those blocks' cells of the next level.
struct MeasureNoise {
  static constexpr bool by_team = false;

  Level level;
  Level next;  // without power, above the top level
  int rows = 0;
  float per_unit = 1;            // makes the noise about 1, so that its squares fit a float
  bool keeps_missing = false;    // whether cells that are missing in `next` stay so
  const Span* blocks = nullptr;  // in runs of lane_count cells
  int block_count = 0;

  [[nodiscard]] int jobs() const { return rows * block_count; }
};

// ---- The screen ----

// A SumStage on a device.
struct SumTables {
  std::int32_t* first_term = nullptr;
  Term* terms = nullptr;
  int sums = 0;
  int cells = 0;  // of each sum in one tile
};

// A DriftBand on a device.
struct BandTables {
  CellFilter filter;
  int reach_cells = 0;
  int filtered_cells = 0;  // of each row in one tile
  std::array<SumTables, most_stages> stages;
};

// A few neighbouring bins of one band.
struct Tile {
  int band = 0;
  int first_cell = 0;
};

// Tiles that are screened together. Each has two arrays of scratch, which the stages use in turn.
struct TileBatch {
  const BandTables* bands = nullptr;
  const Tile* tiles = nullptr;
  int tile_count = 0;
  int rows = 0;
  float* scratch = nullptr;
  std::int64_t array_floats = 0;
  float* live_shares = nullptr;  // [tile][row]: of the cells that are not missing

  [[nodiscard]] constexpr float* array(int tile, int stage) const {
    return scratch + (2 * tile + stage % 2) * array_floats;
  }
};

// Turns power into sigmas, and filters each row to the band's width.
struct FilterTiles {
  static constexpr bool by_team = false;

  TileBatch batch;
  Levels levels;

  [[nodiscard]] int jobs() const { return batch.tile_count * batch.rows; }
};

// Any stage but the last.
struct SumTiles {
  static constexpr bool by_team = false;

  TileBatch batch;
  int stage = 0;
  int most_sums = 0;  // of any band

  [[nodiscard]] int jobs() const { return batch.tile_count * most_sums; }
};

// The best track of one bin. It has a `sum` of 0 if none is high enough.
struct TrackPeak {
  float sum = 0;     // in sigmas of a track that has all its cells
  float sigmas = 0;  // allowing for the tile's missing cells
  int slope = 0;     // an index into the band's slopes
  int cell = 0;      // where the track is at the middle time
};

// The last stage, which keeps only each bin's best track.
struct FindPeaks {
  static constexpr bool by_team = true;

  TileBatch batch;
  int stage = 0;
  int tile_bins = 0;
  const float* least_sigmas = nullptr;  // of each band
  TrackPeak* peaks = nullptr;           // [tile][bin]

  [[nodiscard]] int jobs() const { return batch.tile_count * tile_bins; }
};

// A track that has less than this share of its cells is judged as if it had this much.
inline constexpr float least_live_share = 1.0F / 16;

// ---- The fit ----

struct Seed {
  Track track;
  int level = 0;  // whose noise it is measured against, unless it turns out to be wider
  float least_sigmas = 0;
};

// Parallel tracks, a cell apart at the fit's level, with the fitted one in the middle.
inline constexpr int flank_tracks = 256;
// A line's profile is sampled at this share of its extent.
inline constexpr float profile_step = 0.1F;

struct TrackFit {
  Track track;
  float sigmas = 0;        // 0 if it fell short, and the rest is then not set
  int level = 0;           // of its noise
  int pixel_level = 0;     // of the cells that were summed
  bool too_steep = false;  // it drifts faster than is searched
  // Against the noise at the track itself, in sigmas; NaN where most of a track is missing.
  std::array<float, flank_tracks> flanks;
  // The mean excess at each distance from the track, and how many cells each is the mean of.
  std::array<float, lane_count> profile, profile_cells;
};

// What to take out of one row. The skirt is the power that leaks to either side.
struct RowCut {
  Span channels;
  double middle = 0;
  float half_smear = 0;
  float skirt_height = 0;  // at x channels from the middle, over x² - half_smear²
  int skirt_reach = 0;
  float per_level = 0;  // over the noise's mean; 0 where that was taken off, and so says nothing
};

// One row of a fitted track. The filter's weights w are a signal's shares of each cell.
struct RowSums {
  float excess = 0;  // the sum of w times each cell in sigmas
  float w = 0, ww = 0;
  float noise_mean = 0;
  float per_sigma = 0;  // of one cell
};

// The same, with what is needed only until its signal is taken out.
struct RowFit : RowSums {
  float www = 0;
  float leverage = 0;
  float traced_excess = 0;  // of the cut's cells, if the line has left the straight track here
  RowCut cut;
};

// Fits frequency, drift and width from each seed, and finds what its signal covers. It only reads.
struct FitTracks {
  static constexpr bool by_team = true;

  Levels levels;
  float steepest_slope = 0;
  const Seed* seeds = nullptr;
  int seed_count = 0;
  TrackFit* fits = nullptr;
  RowFit* row_fits = nullptr;  // [seed][row]
  // The seeds are signals that have been taken out, and only their noise and flanks are measured.
  bool only_noise = false;

  [[nodiscard]] int jobs() const { return seed_count; }
};

// Marks signals' cells as missing, and subtracts their skirts.
struct TakeOut {
  static constexpr bool by_team = false;

  Levels levels;
  const Span* groups = nullptr;  // of signals that overlap, and so go one after another
  int group_count = 0;
  const int* finest_levels = nullptr;  // of each signal: finer ones keep it, as raised noise
  const RowCut* cuts = nullptr;        // [signal][row]

  [[nodiscard]] int jobs() const { return group_count * levels.rows; }
};

// ---- Combs ----

// Every period of a comb is a weighted sum of the same few pictures, each of [row][phase].
inline constexpr int comb_pictures = 12;
using CombWeights = std::array<float, comb_pictures>;

struct CombPeriods {
  Level level;
  int rows = 0;
  double first_channel = 0;  // where period 0 starts
  double spacing = 0;
  int phases = 0;  // whole runs, with a channel or more to spare
  const int* periods = nullptr;
  int period_count = 0;
  CombWeights* weights = nullptr;  // of each of those periods
  float* pictures = nullptr;       // [picture][row][phase], and one run more

  [[nodiscard]] constexpr float* picture_row(int picture, int row) const {
    return pictures + (picture * rows + row) * phases;
  }
};

// Makes the pictures: the periods' sums under their weights.
struct FoldComb {
  static constexpr bool by_team = false;

  CombPeriods comb;

  [[nodiscard]] int jobs() const { return comb.rows * comb.phases / lane_count; }
};

// Fits each period's weights, starting from those that are there. The pictures are orthonormal.
struct WeighComb {
  static constexpr bool by_team = true;

  CombPeriods comb;
  float noise_share = 0;  // sigma over the mean. If it is not 0, other signals are kept out.
  float least_power = 0;  // that the model may give

  [[nodiscard]] int jobs() const { return comb.period_count; }
};

// Scales each pixel from the comb's model down to the noise under it.
struct FlattenComb {
  static constexpr bool by_team = false;

  CombPeriods comb;
  const float* period_floors = nullptr;
  const float* row_gains = nullptr;
  float least_power = 0;

  [[nodiscard]] int jobs() const { return comb.period_count * comb.rows; }
};

using Kernel = std::variant<MeasureNoise, FilterTiles, SumTiles, FindPeaks, FitTracks, TakeOut,
                            FoldComb, WeighComb, FlattenComb>;

}  // namespace multibeam::kernels::slab
