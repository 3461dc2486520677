#include "src/spectra/fitter.h"

#include <algorithm>
#include <climits>

namespace multibeam::spectra {
namespace {

Fit fit_of(int seed, Piece piece, std::span<const slab::RowFit> rows) {
  Fit fit{.seed = seed, .change = {piece.covered, piece.finest_level}};
  // What lies beside a wide burst is most likely another, and not its skirt.
  const bool has_skirt =
      piece.finest_level == 0 || std::ranges::none_of(piece.rows, &Piece::Row::is_dark);
  for (std::size_t row = 0; row < rows.size(); ++row) {
    slab::RowCut& cut =
        fit.cuts.emplace_back(piece.rows[row].is_dark ? slab::RowCut{} : rows[row].cut);
    if (!has_skirt) cut.skirt_height = 0;
    if (cut.skirt_height == 0) continue;
    const auto middle = static_cast<int>(cut.middle);
    const Span before = fit.change.channels;
    fit.change = {{std::min(before.first, middle - cut.skirt_reach),
                   std::max(before.end, middle + cut.skirt_reach + 1)},
                  0};
  }
  fit.piece = std::move(piece);
  return fit;
}

}  // namespace

// The same on every device, since a round's size decides the order in which signals come out.
Fitter::Fitter(const SlabShape& shape, device::Arena& arena)
    : most_seeds_{std::clamp((1 << 16) / shape.rows, 32, 512)},
      steepest_slope_{static_cast<float>(shape.steepest_slope)},
      seeds_{arena.take<slab::Seed>(most_seeds_)},
      fits_{arena.take<slab::TrackFit>(most_seeds_)},
      row_fits_{arena.take<slab::RowFit>(std::size_t{1} * most_seeds_ * shape.rows)},
      cuts_{arena.take<slab::RowCut>(std::size_t{1} * most_seeds_ * shape.rows)},
      groups_{arena.take<Span>(most_seeds_)},
      finest_levels_{arena.take<int>(most_seeds_)} {}

std::vector<Fit> Fitter::fit(slab::Device& device, const slab::Levels& levels,
                             const std::vector<slab::Seed>& seeds) const {
  device.put(seeds, seeds_);
  device.run(slab::FitTracks{levels, steepest_slope_, seeds_, static_cast<int>(seeds.size()), fits_,
                             row_fits_});
  const std::vector<slab::TrackFit> tracks = device.get(fits_, seeds.size());
  std::size_t needed = tracks.size();
  while (needed > 0 && tracks[needed - 1].sigmas == 0) --needed;
  const std::size_t count = levels.rows;
  const std::vector<slab::RowFit> all_rows = device.get(row_fits_, needed * count);

  std::vector<Fit> fits;
  for (std::size_t seed = 0; seed < needed; ++seed) {
    const auto rows = std::span{all_rows}.subspan(seed * count, count);
    const auto has_cells = [](const slab::RowFit& row) { return row.ww > 0; };
    if (tracks[seed].sigmas == 0 || std::ranges::none_of(rows, has_cells)) continue;
    fits.push_back(fit_of(static_cast<int>(seed), piece_of(tracks[seed], rows, levels), rows));
  }
  return fits;
}

void Fitter::measure_again(slab::Device& device, const slab::Levels& levels,
                           std::span<Piece* const> pieces) const {
  const std::size_t count = levels.rows;
  while (!pieces.empty()) {
    std::vector<slab::Seed> seeds(std::min<std::size_t>(pieces.size(), most_seeds_));
    for (std::size_t at = 0; at < seeds.size(); ++at)
      seeds[at] = {pieces[at]->track, pieces[at]->level};
    device.put(seeds, seeds_);
    device.run(slab::FitTracks{levels, steepest_slope_, seeds_, static_cast<int>(seeds.size()),
                               fits_, row_fits_, true});
    const std::vector<slab::TrackFit> fits = device.get(fits_, seeds.size());
    const std::vector<slab::RowFit> rows = device.get(row_fits_, seeds.size() * count);
    for (std::size_t at = 0; at < seeds.size(); ++at) {
      spectra::measure_again(*pieces[at], fits[at], std::span{rows}.subspan(at * count, count),
                             levels);
    }
    pieces = pieces.subspan(seeds.size());
  }
}

void Fitter::take_out(slab::Device& device, const slab::Levels& levels,
                      std::span<const Fit> fits) const {
  std::vector<const Fit*> in_order;
  for (const Fit& fit : fits) in_order.push_back(&fit);
  std::ranges::stable_sort(in_order, {}, [](const Fit* fit) { return fit->change.channels.first; });
  // A job stores whole runs of cells, so signals that share a run go in one group.
  std::vector<Span> groups;
  std::vector<int> finest_levels;
  std::vector<slab::RowCut> cuts;
  int end = INT_MIN;
  for (const Fit* fit : in_order) {
    const auto index = static_cast<int>(finest_levels.size());
    if (fit->change.channels.first >= end) groups.push_back({index, index});
    ++groups.back().end;
    end = std::max(end, fit->change.channels.end + (slab::lane_count << fit->piece.finest_level) +
                            slab::lane_count);
    finest_levels.push_back(fit->piece.finest_level);
    cuts.insert(cuts.end(), fit->cuts.begin(), fit->cuts.end());
  }
  device.put(groups, groups_);
  device.put(finest_levels, finest_levels_);
  device.put(cuts, cuts_);
  device.run(
      slab::TakeOut{levels, groups_, static_cast<int>(groups.size()), finest_levels_, cuts_});
}

}  // namespace multibeam::spectra
