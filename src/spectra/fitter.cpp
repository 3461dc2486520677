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
    const Span skirt{middle - cut.skirt_reach, middle + cut.skirt_reach + 1};
    fit.change = {joined(fit.change.channels, skirt), 0};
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

Fitter::Results Fitter::run(slab::Device& device, const slab::Levels& levels,
                            const std::vector<slab::Seed>& seeds, bool only_noise) const {
  device.put(seeds, seeds_);
  device.run(slab::FitTracks{levels, steepest_slope_, seeds_, static_cast<int>(seeds.size()), fits_,
                             row_fits_, only_noise});
  std::vector<slab::TrackFit> tracks = device.get(fits_, seeds.size());
  while (!only_noise && !tracks.empty() && tracks.back().sigmas == 0) tracks.pop_back();
  std::vector<slab::RowFit> rows = device.get(row_fits_, tracks.size() * levels.rows);
  return {std::move(tracks), std::move(rows)};
}

std::vector<Fit> Fitter::fit(slab::Device& device, const slab::Levels& levels,
                             const std::vector<slab::Seed>& seeds) const {
  const Results results = run(device, levels, seeds, false);
  std::vector<Fit> fits;
  for (int seed = 0; seed < std::ssize(results.tracks); ++seed) {
    const slab::TrackFit& track = results.tracks[seed];
    const auto rows = results.rows_of(seed);
    const auto has_cells = [](const slab::RowFit& row) { return row.ww > 0; };
    if (track.sigmas == 0 || std::ranges::none_of(rows, has_cells)) continue;
    fits.push_back(fit_of(seed, piece_of(track, rows, levels), rows));
  }
  return fits;
}

void Fitter::measure_again(slab::Device& device, const slab::Levels& levels,
                           std::span<Piece* const> pieces) const {
  while (!pieces.empty()) {
    std::vector<slab::Seed> seeds(std::min<std::size_t>(pieces.size(), most_seeds_));
    for (std::size_t at = 0; at < seeds.size(); ++at)
      seeds[at] = {pieces[at]->track, pieces[at]->level};
    const Results results = run(device, levels, seeds, true);
    for (std::size_t at = 0; at < seeds.size(); ++at)
      spectra::measure_again(*pieces[at], results.tracks[at], results.rows_of(at), levels);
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
