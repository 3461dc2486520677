#include "kernels/slab/drift_bands.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <map>
#include <utility>

namespace multibeam::kernels::slab {
namespace {

// Every stage rounds a track to whole cells once more, so a few wide stages lose less than many
// narrow ones.
constexpr int most_terms = 16;

// One sum: a group of rows along a slope in cells a row, and the cells of it that are needed, from
// `low` before those that are searched to `high` after them.
struct Sum {
  int group = 0;
  double slope = 0;
  int low = std::numeric_limits<int>::max();
  int high = std::numeric_limits<int>::min();
};

// The first row of each group, and the end of the last.
using Groups = std::vector<int>;

double middle_of(const Groups& groups, int group) {
  return (groups[group] + groups[group + 1]) / 2.0;
}

// From single rows to all of them.
std::vector<Groups> nested_groups(int rows) {
  int stages = 1;
  for (int reached = most_terms; reached < rows; reached *= most_terms) ++stages;
  std::vector<Groups> nest(1);
  for (int row = 0; row <= rows; ++row) nest[0].push_back(row);
  for (int left = stages; left > 0; --left) {
    const Groups parts = nest.back();
    const auto count = static_cast<int>(parts.size()) - 1;
    const auto joined = static_cast<int>(std::lround(std::pow(count, (left - 1.0) / left)));
    Groups& groups = nest.emplace_back();
    for (int group = 0; group <= joined; ++group) groups.push_back(parts[group * count / joined]);
  }
  return nest;
}

// Writes the terms of `sums`, and returns the sums of `parts` that those take.
std::vector<Sum> split(const std::vector<Sum>& sums, const Groups& groups, const Groups& parts,
                       bool single_rows, int reach_cells, SumStage& stage) {
  // A part's slope is then off by under a third of a cell at its ends.
  const double slope_step = 1.25 * static_cast<double>(parts.size() - 1) / parts.back();
  std::vector<Sum> taken;
  std::map<std::pair<int, long>, int> index_of;
  for (int row = 0; single_rows && row < parts.back(); ++row) {
    taken.push_back({row, 0, -reach_cells, reach_cells});
  }
  for (const Sum& sum : sums) {
    auto part =
        static_cast<int>(std::ranges::lower_bound(parts, groups[sum.group]) - parts.begin());
    for (; parts[part] < groups[sum.group + 1]; ++part) {
      int index = part;
      if (!single_rows) {
        const long steps = std::lround(sum.slope / slope_step);
        index = index_of.try_emplace({part, steps}, taken.size()).first->second;
        if (index == std::ssize(taken)) taken.push_back({part, steps * slope_step});
      }
      const auto shift = static_cast<int>(
          std::lround(sum.slope * (middle_of(parts, part) - middle_of(groups, sum.group))));
      taken[index].low = std::min(taken[index].low, sum.low + shift);
      taken[index].high = std::max(taken[index].high, sum.high + shift);
      stage.terms.push_back({index, sum.low + shift});
    }
    stage.first_term.push_back(static_cast<std::int32_t>(stage.terms.size()));
    stage.extra_cells = std::max(stage.extra_cells, sum.high - sum.low);
  }
  // Each sum is stored from its own first cell, so a steep one needs no wider a margin.
  for (RowTerm& term : stage.terms) term.offset -= taken[term.row].low;
  if (single_rows) return taken;
  // The sums of one group come together, so that its rows stay in the cache.
  std::vector<Sum> by_group;
  std::vector<int> moved_to(taken.size());
  for (const auto& [key, index] : index_of) {
    moved_to[index] = static_cast<int>(by_group.size());
    by_group.push_back(taken[index]);
  }
  for (RowTerm& term : stage.terms) term.row = moved_to[term.row];
  return by_group;
}

void add_stages(DriftBand& band, const std::vector<Groups>& nest) {
  std::vector<Sum> sums;
  sums.reserve(band.slopes.size());
  for (const double slope : band.slopes) {
    sums.push_back({0, slope / band.filter.cell_channels(), 0, 0});
  }
  band.stages.resize(nest.size() - 1);
  for (std::size_t stage = band.stages.size(); stage > 0; --stage) {
    sums = split(sums, nest[stage], nest[stage - 1], stage == 1, band.reach_cells,
                 band.stages[stage - 1]);
  }
}

// The slopes from `low` to `high` of either sign. Neighbours part by `cells_apart` over all rows.
DriftBand band_between(double low, double high, CellFilter filter, int cells_apart, int rows) {
  const double step = cells_apart * filter.cell_channels() / rows;
  filter.gain = static_cast<float>(1 / std::sqrt(rows * std::max(filter.taps, 1)));
  DriftBand band{.filter = filter};
  if (low == 0) {
    const auto count = static_cast<int>(std::lround(high / step));
    for (int index = -count; index <= count; ++index) {
      band.slopes.push_back(index * high / (count + 0.5));
    }
  } else {
    const auto count = static_cast<int>(std::ceil((high - low) / step));
    for (int index = -count; index < count; ++index) {
      band.slopes.push_back(std::copysign(low, index) + (index + 0.5) * (high - low) / count);
    }
  }
  constexpr int rounding_cells = 4;
  constexpr int aligned_cells = 64;  // whole runs of noise, also where cells are half a channel
  const auto half_sweep = static_cast<int>(high / filter.cell_channels() * rows / 2);
  band.reach_cells = ((half_sweep + rounding_cells) / aligned_cells + 1) * aligned_cells;
  return band;
}

double steepest_of_level(int level) { return std::ldexp(4.5, level); }

}  // namespace

int level_for_slope(double steepest_slope) {
  int level = 0;
  while (steepest_of_level(level) < steepest_slope) ++level;
  return level;
}

std::vector<DriftBand> drift_grid(int rows, double steepest_slope, int top_level) {
  std::vector<DriftBand> bands;
  const auto add = [&](double low, double high, CellFilter filter, int cells_apart) {
    bands.push_back(band_between(low, std::min(high, steepest_slope), filter, cells_apart, rows));
  };
  add(0, 1, {}, 2);
  if (steepest_slope > 1) add(1, 2.25, {.taps = 2}, 2);
  for (int level = 0; level <= top_level; ++level) {
    add(0, steepest_of_level(level), {.halvings = level, .taps = 3}, 3);
  }
  return bands;
}

std::vector<DriftBand> drift_bands(int rows, double steepest_slope, int top_level) {
  std::vector<DriftBand> bands = drift_grid(rows, steepest_slope, top_level);
  const std::vector<Groups> nest = nested_groups(rows);
  for (DriftBand& band : bands) add_stages(band, nest);
  return bands;
}

std::int64_t tile_floats(const std::vector<DriftBand>& bands, int rows, int tile_cells) {
  std::int64_t most = 0;
  // One row more, as a sum's unneeded cells may come from past the end of the last.
  const auto hold = [&](std::int64_t count, int extra_cells) {
    most = std::max(most, (count + 1) * stride_of(padded_cells(tile_cells, extra_cells)));
  };
  for (const DriftBand& band : bands) {
    hold(rows, 2 * band.reach_cells);
    for (std::size_t stage = 0; stage + 1 < band.stages.size(); ++stage) {
      hold(band.stages[stage].sums(), band.stages[stage].extra_cells);
    }
  }
  return most;
}

}  // namespace multibeam::kernels::slab
