// The bodies of the screen's kernels. A device includes them after its lanes, once for each target.
namespace multibeam::kernels::slab::LANES_TARGET {

// Writes `cells` sigmas from a multiple of lane_count on, with 0 for what is missing or outside the
// slab. Returns the share that is not.
LANES_INLINE float write_sigmas(const Level& level, int row, int first, int cells, float* to) {
  Lanes live = 0;
  for (int at = 0; at < cells; at += lane_count) {
    Lanes sigmas = 0;
    if (first + at >= 0 && first + at < level.cells) {
      const NoiseLine line = level.line(row, first + at);
      const Lanes excess =
          load(level.row(row) + first + at) - (lane_numbers() * line.rise + line.level);
      const Mask usable = is_finite(excess);
      sigmas = keep(usable, lesser(excess * line.per_sigma, most_sigmas));
      live += keep(usable, line.per_sigma > 0 ? 1 : 0);
    }
    store(sigmas, to + at);
  }
  return sum(live) / static_cast<float>(cells);
}

LANES_INLINE void run_job(const FilterTiles& kernel, int job) {
  const TileBatch& batch = kernel.batch;
  const int index = job / batch.rows;
  const int row = job % batch.rows;
  const Tile tile = batch.tiles[index];
  const BandTables& band = batch.bands[tile.band];
  const CellFilter filter = band.filter;
  const std::ptrdiff_t start = std::ptrdiff_t{row} * stride_of(band.filtered_cells);
  float* sigmas = batch.array(index, 1) + start;
  float* cells = batch.array(index, 0) + start;

  const int per_sigma = filter.taps == 0 ? 2 : 1;
  const int count = band.filtered_cells / per_sigma;
  put(write_sigmas(kernel.levels.at[filter.halvings], row,
                   (tile.first_cell - band.reach_cells) / per_sigma, count + lane_count, sigmas),
      batch.live_shares[job]);
  settle();
  for (int at = 0; at < count; at += lane_count) {
    const Lanes first = load(sigmas + at);
    const Lanes pair = first + load(sigmas + at + 1);
    if (filter.taps == 0) {
      store_pairs(first * filter.gain, pair * (filter.gain * 0.70710678F), cells + 2 * at);
    } else {
      store((filter.taps == 2 ? pair : pair + load(sigmas + at + 2)) * filter.gain, cells + at);
    }
  }
}

// As many cells of a sum as the registers hold, so that they share the reading of each term.
using Stretch = std::array<Lanes, lanes_at_once>;
inline constexpr int stretch_cells = lanes_at_once * lane_count;

LANES_INLINE Stretch add_terms(const SumTables& stage, int sum, const float* from) {
  Stretch stretch;
  LANES_UNROLL for (Lanes& each : stretch) each = 0;
  const int end = stage.first_term[sum + 1];
  LANES_UNROLL for (int term = stage.first_term[sum]; term < end; ++term) {
    const float* cells = from + stage.terms[term];
    LANES_UNROLL for (int at = 0; at < lanes_at_once; ++at) {
      stretch[at] += load(cells + at * lane_count);
    }
  }
  return stretch;
}

LANES_INLINE void run_job(const SumTiles& kernel, int job) {
  const TileBatch& batch = kernel.batch;
  const int index = job / kernel.most_sums;
  const int sum = job % kernel.most_sums;
  const SumTables stage = batch.bands[batch.tiles[index].band].stages[kernel.stage];
  if (sum >= stage.sums) return;
  float* to = batch.array(index, kernel.stage + 1) + std::ptrdiff_t{sum} * stride_of(stage.cells);
  for (int cell = 0; cell < stage.cells; cell += stretch_cells) {
    const Stretch stretch = add_terms(stage, sum, batch.array(index, kernel.stage) + cell);
    LANES_UNROLL for (int at = 0; at < lanes_at_once; ++at) {
      store(stretch[at], to + cell + at * lane_count);
    }
  }
}

// Of one share of the slopes. Of equal tracks, it is the first slope's first cell.
LANES_INLINE TrackPeak best_of_share(const SumTables& stage, const float* from, int share,
                                     float to_beat) {
  TrackPeak best;
  const int end = (share + 1) * stage.sums / team_size;
  for (int slope = share * stage.sums / team_size; slope < end; ++slope) {
    for (int cell = 0; cell < cells_per_bin; cell += stretch_cells) {
      const Stretch stretch = add_terms(stage, slope, from + cell);
      Lanes most = stretch[0];
      LANES_UNROLL for (int at = 1; at < lanes_at_once; ++at) most = greater(most, stretch[at]);
      if (all(most <= to_beat)) continue;
      to_beat = highest(most);
      LANES_UNROLL for (int at = lanes_at_once - 1; at >= 0; --at) {
        const int lane = first_lane(stretch[at] >= to_beat);
        if (lane < lane_count) best = {to_beat, 0, slope, cell + at * lane_count + lane};
      }
    }
  }
  return best;
}

// A team owns one bin, and its members share the slopes, so the bin's rows stay in L1.
LANES_INLINE void run_job(const FindPeaks& kernel, int job) {
  const TileBatch& batch = kernel.batch;
  const int index = job / kernel.tile_bins;
  const int first_cell = job % kernel.tile_bins * cells_per_bin;
  const Tile tile = batch.tiles[index];
  const SumTables stage = batch.bands[tile.band].stages[kernel.stage];

  Lanes shares = 0;
  for (int row = 0; row < batch.rows; row += lane_count) {
    shares += keep(lane_numbers() < static_cast<float>(batch.rows - row),
                   load(batch.live_shares + index * batch.rows + row));
  }
  const float sigma =
      std::sqrt(at_least(sum(shares) / static_cast<float>(batch.rows), least_live_share));

  TeamResults<TrackPeak> bests;
  for (int share = first_share(); share < team_size; share += share_step) {
    bests.set(share, best_of_share(stage, batch.array(index, kernel.stage) + first_cell, share,
                                   kernel.least_sigmas[tile.band] * sigma));
  }
  bests.wait();
  if (first_share() != 0) return;
  TrackPeak best;
  for (int share = 0; share < team_size; ++share) {
    if (bests[share].sum > best.sum) best = bests[share];
  }
  put(TrackPeak{best.sum, best.sum / sigma, best.slope, best.cell + first_cell + tile.first_cell},
      kernel.peaks[job]);
}

}  // namespace multibeam::kernels::slab::LANES_TARGET
