#include "src/spectra/screen.h"

#include <algorithm>
#include <cmath>

namespace multibeam::spectra {
namespace {

using slab::cells_per_bin;

// The grid's filters gather about 0.9 of what a signal's own does.
constexpr double screen_share = 0.8;

int cells_per_level_cell(const slab::CellFilter& filter) { return filter.taps == 0 ? 2 : 1; }

// The width of the line that a band's filter suits, at this slope.
float width_for(const slab::CellFilter& filter, double slope) {
  const double extent = 1.15 * filter.width_channels();
  const double left = extent * extent - slope * slope - slab::tone_extent * slab::tone_extent;
  return filter.taps < 3 || left < 0 ? 0
                                     : static_cast<float>(std::sqrt(left) / slab::extent_per_width);
}

}  // namespace

Screen::Screen(const SlabShape& shape, const std::vector<slab::DriftBand>& bands, bool on_gpu,
               device::Arena& arena)
    : grid_{bands},
      rows_{shape.rows},
      steepest_slope_{shape.steepest_slope},
      // A tile should stay in the cache, but be long against the reach of its tracks.
      tile_bins_{std::clamp(shape.rows / 16, 4, 16)} {
  const int tile_cells = tile_bins_ * cells_per_bin;
  int tiles = 0;
  for (const slab::DriftBand& each : bands) {
    Band& band = bands_.emplace_back();
    band.tables = {each.filter, each.reach_cells,
                   slab::padded_cells(tile_cells, 2 * each.reach_cells)};
    for (std::size_t stage = 0; stage < each.stages.size(); ++stage) {
      const slab::SumStage& sums = each.stages[stage];
      band.tables.stages[stage] = {arena.take<std::int32_t>(sums.first_term.size()),
                                   arena.take<slab::Term>(sums.terms.size()), sums.sums(),
                                   slab::padded_cells(tile_cells, sums.extra_cells)};
    }
    band.first_cell = -each.reach_cells;
    band.first_tile = tiles;
    band.cells = ((shape.most_channels - 1) >> each.filter.halvings) + 1;
    tiles += tiles_over(band, {0, band.cells}).end;
  }
  constexpr std::int64_t gpu_scratch_floats = 8 << 20;  // which stay in its L2 cache
  batch_.rows = rows_;
  batch_.array_floats = (slab::tile_floats(bands, rows_, tile_cells) + 63) / 64 * 64;
  if (on_gpu) {
    batch_tiles_ = static_cast<int>(
        std::clamp<std::int64_t>(gpu_scratch_floats / 2 / batch_.array_floats, 1, tiles));
  }
  batch_.scratch = arena.take<float>(2 * batch_.array_floats * batch_tiles_);
  batch_.live_shares = arena.take<float>(batch_tiles_ * rows_ + slab::lane_count);
  batch_.bands = band_room_ = arena.take<slab::BandTables>(bands.size());
  tile_room_ = arena.take<slab::Tile>(tiles);
  least_sigmas_ = arena.take<float>(bands.size());
  peaks_ = arena.take<slab::TrackPeak>(std::size_t{1} * tiles * tile_bins_);
}

Screen::Work Screen::work(const Threshold& threshold) const {
  const double chance = std::exp(-Strength{screen_share * threshold.sigmas_at(0)}.score());
  Work work;
  for (std::size_t index = 0; index < bands_.size(); ++index) {
    const Band& band = bands_[index];
    const double tiles = tiles_over(band, {0, band.cells}).end;
    for (std::size_t stage = 0; stage < grid_[index].stages.size(); ++stage) {
      // Sums that are stored, and then read again, wait for memory.
      const double cost = grid_[index].stages.size() > 1 ? 3 : 1;
      work.additions += cost * tiles * band.tables.stages[stage].cells *
                        static_cast<double>(grid_[index].stages[stage].terms.size());
    }
    const double tracks = static_cast<double>(grid_[index].slopes.size()) * band.cells *
                          cells_per_level_cell(band.tables.filter);
    work.peaks -= tiles * tile_bins_ * std::expm1(-tracks * chance / (tiles * tile_bins_));
  }
  return work;
}

std::int64_t Screen::table_bytes(const std::vector<slab::DriftBand>& bands) {
  std::size_t bytes = 0;
  for (const slab::DriftBand& band : bands) {
    for (const slab::SumStage& stage : band.stages) {
      bytes += stage.terms.capacity() * sizeof(slab::RowTerm) +
               stage.first_term.capacity() * sizeof(std::int32_t);
    }
  }
  return static_cast<std::int64_t>(bytes);
}

void Screen::put_tables(slab::Device& device) const {
  std::vector<slab::BandTables> all;
  for (std::size_t index = 0; index < bands_.size(); ++index) {
    const slab::BandTables& band = all.emplace_back(bands_[index].tables);
    int cells_before = band.filtered_cells;
    for (std::size_t stage = 0; stage < grid_[index].stages.size(); ++stage) {
      const slab::SumStage& sums = grid_[index].stages[stage];
      const slab::SumTables& tables = band.stages[stage];
      std::vector<slab::Term> terms;
      terms.reserve(sums.terms.size());
      for (const auto [row, offset] : sums.terms) {
        terms.push_back(row * slab::stride_of(cells_before) + offset);
      }
      device.put(terms, tables.terms);
      device.put(sums.first_term, tables.first_term);
      cells_before = tables.cells;
    }
  }
  device.put(all, band_room_);
}

Span Screen::tiles_over(const Band& band, Span level_cells) const {
  const slab::CellFilter& filter = band.tables.filter;
  const int tile_cells = tile_bins_ * cells_per_bin;
  const int first = level_cells.first * cells_per_level_cell(filter) - band.tables.reach_cells;
  const int end = level_cells.end * cells_per_level_cell(filter) + band.tables.reach_cells;
  return {std::max(first - band.first_cell, 0) / tile_cells,
          (end - band.first_cell + tile_cells - 1) / tile_cells};
}

void Screen::start(slab::Device& device, const slab::Levels& levels, Span own,
                   const Threshold& threshold) {
  constexpr int near_cells = 16;
  std::vector<float> least;
  for (Band& band : bands_) {
    const slab::CellFilter& filter = band.tables.filter;
    const slab::Level& level = levels.at[filter.halvings];
    // Its own tracks stray half a sweep, and one that crosses them as far again.
    const int beyond = static_cast<int>(steepest_slope_ * rows_) + (near_cells << filter.halvings);
    band.channels = {own.first - beyond, own.end + beyond};
    band.wanted =
        tiles_over(band, {std::max(band.channels.first, 0) >> filter.halvings,
                          std::min((band.channels.end >> filter.halvings) + 1, level.cells)});
    const double cells = std::max(filter.taps, 2);
    const double variance = filter.taps == 0 ? 1 : 1 + 2 * level.correlation * (1 - 1 / cells);
    least.push_back(static_cast<float>(screen_share * std::sqrt(variance) *
                                       threshold.sigmas_at(level.skew / std::sqrt(rows_ * cells))));
  }
  device.put(least, least_sigmas_);
}

void Screen::run_tiles(slab::Device& device, const slab::Levels& levels,
                       const std::vector<slab::Tile>& tiles) const {
  const auto last_stage = static_cast<int>(grid_[0].stages.size()) - 1;
  device.put(tiles, tile_room_);
  for (int first = 0; first < std::ssize(tiles); first += batch_tiles_) {
    slab::TileBatch batch = batch_;
    batch.tiles = tile_room_ + first;
    batch.tile_count = std::min(batch_tiles_, static_cast<int>(tiles.size()) - first);
    device.run(slab::FilterTiles{batch, levels});
    for (int stage = 0; stage < last_stage; ++stage) {
      int most_sums = 0;
      for (int tile = first; tile < first + batch.tile_count; ++tile) {
        most_sums = std::max(most_sums, bands_[tiles[tile].band].tables.stages[stage].sums);
      }
      device.run(slab::SumTiles{batch, stage, most_sums});
    }
    device.run(slab::FindPeaks{batch, last_stage, tile_bins_, least_sigmas_,
                               peaks_ + std::ptrdiff_t{first} * tile_bins_});
  }
}

Screened Screen::run(slab::Device& device, const slab::Levels& levels,
                     const CellsOfLevels& cells) const {
  const int tile_cells = tile_bins_ * cells_per_bin;
  Screened screened;
  std::vector<slab::Tile> tiles;
  for (int index = 0; index < std::ssize(bands_); ++index) {
    const Band& band = bands_[index];
    int next = band.wanted.first;
    for (const Span span : cells[band.tables.filter.halvings]) {
      const Span over = tiles_over(band, span);
      const int first = next = std::max(next, over.first);
      for (; next < std::min(over.end, band.wanted.end); ++next) {
        tiles.push_back({index, band.first_cell + next * tile_cells});
      }
      if (next == first) continue;
      screened.bins.push_back(
          {(band.first_tile + first) * tile_bins_, (band.first_tile + next) * tile_bins_});
    }
  }
  // The bands of one level then find its cells in the cache.
  std::ranges::stable_sort(tiles, {}, [&](const slab::Tile& tile) {
    const slab::CellFilter& filter = bands_[tile.band].tables.filter;
    return std::pair{filter.halvings, tile.first_cell / cells_per_level_cell(filter)};
  });
  run_tiles(device, levels, tiles);

  const std::vector<slab::TrackPeak> peaks = device.get(peaks_, tiles.size() * tile_bins_);
  for (int at = 0; at < std::ssize(peaks); ++at) {
    const slab::TrackPeak& peak = peaks[at];
    if (peak.sum == 0) continue;
    const int index = tiles[at / tile_bins_].band;
    const Band& band = bands_[index];
    const slab::CellFilter& filter = band.tables.filter;
    const double channel = filter.channel_of(peak.cell);
    if (channel < band.channels.first || channel > band.channels.end) continue;
    const double slope = grid_[index].slopes[peak.slope];
    screened.peaks.push_back(
        {band.first_tile * tile_bins_ + (peak.cell - band.first_cell) / cells_per_bin,
         peak.sum,
         {{channel, static_cast<float>(slope), width_for(filter, slope)}, filter.halvings}});
  }
  return screened;
}

}  // namespace multibeam::spectra
