#include "kernels/cuda/carrier_tables.h"

#include <algorithm>
#include <cstdlib>
#include <span>

namespace multibeam::kernels::gpu {
namespace {

using Tiling = CarrierTiling;

int parts_of(int items, int per_part) { return (items + per_part - 1) / per_part; }

// Ascending. Of slopes that are one track, the gentlest stands for all.
std::vector<int> distinct_slopes(const CarrierRule& rule) {
  std::vector<int> slopes;
  for (int slope = -rule.steepest_slope_bins; slope <= rule.steepest_slope_bins; ++slope) {
    const int gentler = slope < 0 ? slope + 1 : slope - 1;
    bool differs = slope == 0;
    for (int spectrum = 0; !differs && spectrum < rule.spectra; ++spectrum) {
      differs = track_shift(slope, spectrum, rule.spectra) !=
                track_shift(gentler, spectrum, rule.spectra);
    }
    if (differs) slopes.push_back(slope);
  }
  return slopes;
}

CarrierRow row_of(std::span<const int> group, int spectrum, int spectra) {
  const int first = track_shift(group.front(), spectrum, spectra);
  const int last = track_shift(group.back(), spectrum, spectra);
  const int first_bin = std::min(first, last) & ~3;
  return {first_bin, std::max(first, last) + Tiling::width - first_bin, first - first_bin};
}

// A track with no steps still takes one turn, at the zeros.
void add_steps(std::vector<int> places, std::vector<CarrierSteps>& steps) {
  places.resize(std::size_t{4} * std::max(parts_of(static_cast<int>(places.size()), 4), 1));
  for (std::size_t at = 0; at < places.size(); at += 4) {
    const int more = at + 4 < places.size() ? CarrierSteps::more : 0;
    steps.push_back({{places[at] | more, places[at + 1], places[at + 2], places[at + 3]}});
  }
}

}  // namespace

CarrierTables::CarrierTables(const CarrierRule& rule, const DeviceLimits& limits)
    : slopes{distinct_slopes(rule)} {
  const int spectra = rule.spectra;
  const auto tracks = static_cast<int>(slopes.size());
  tiling.groups = parts_of(tracks, Tiling::most_warps * Tiling::most_slopes_per_warp);
  const int in_group = parts_of(tracks, tiling.groups);
  // Even with few slopes, many spectra need many warps to read them.
  tiling.warps =
      std::min(std::max(parts_of(in_group, Tiling::most_slopes_per_warp), parts_of(spectra, 8)),
               Tiling::most_warps);
  tiling.slopes_per_warp = parts_of(in_group, tiling.warps);
  const std::size_t group_size = std::size_t{1} * tiling.warps * tiling.slopes_per_warp;
  slopes.resize(tiling.groups * group_size, int{slopes.back()});
  const auto slopes_of = [&](int group) {
    return std::span{slopes}.subspan(group * group_size, group_size);
  };

  for (int group = 0; group < tiling.groups; ++group) {
    for (int spectrum = 0; spectrum < spectra; ++spectrum) {
      rows.push_back(row_of(slopes_of(group), spectrum, spectra));
      tiling.pitch = std::max(tiling.pitch, 4 * parts_of(rows.back().bins, 4));
    }
  }
  // Two blocks share a multiprocessor, so that one sums while the other reads.
  const auto room = static_cast<int>(
      std::min<std::size_t>(47 << 10, limits.shared_bytes / 2 - 1024) / sizeof(float));
  tiling.tiles = parts_of(spectra, (room - Tiling::width) / tiling.pitch);
  // At the end, each warp needs four rows to tell what it found.
  shared_bytes =
      sizeof(float) * std::max(Tiling::width + parts_of(spectra, tiling.tiles) * tiling.pitch,
                               4 * tiling.warps * Tiling::width);

  for (int group = 0; group < tiling.groups; ++group) {
    const std::span<const int> own = slopes_of(group);
    for (int tile = 0; tile < tiling.tiles; ++tile) {
      for (std::size_t index = 0; index < own.size(); ++index) {
        if (index % tiling.slopes_per_warp == 0)
          first_steps.push_back(static_cast<int>(steps.size()));
        std::vector<int> places;
        for (int spectrum = tile; index > 0 && spectrum < spectra; spectrum += tiling.tiles) {
          const int from = track_shift(own[index - 1], spectrum, spectra);
          const int to = track_shift(own[index], spectrum, spectra);
          const int row = Tiling::width + spectrum / tiling.tiles * tiling.pitch -
                          rows[std::size_t{1} * group * spectra + spectrum].first_bin;
          if (from != to) places.push_back(int{sizeof(float)} * (row + std::min(from, to)));
        }
        add_steps(std::move(places), steps);
      }
    }
  }
  steps.emplace_back();  // the kernel reads one ahead
}

}  // namespace multibeam::kernels::gpu
