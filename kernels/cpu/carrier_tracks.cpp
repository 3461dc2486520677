#include "kernels/cpu/carrier_tracks.h"

#include <algorithm>
#include <cstdlib>
#include <map>

namespace multibeam::kernels::cpu {
namespace {

constexpr int widest_tile = 512;
constexpr std::size_t most_floats_in_tiles = 1 << 22;

int round_up(int bins) {
  return (bins + carrier_step_bins - 1) / carrier_step_bins * carrier_step_bins;
}

// Longer pieces leave fewer to add for each track, but have more shapes.
int spectra_per_piece(int spectra) { return spectra <= 128 ? 4 : 8; }

// One shape in one group of spectra, and the shifts at which tracks enter it.
struct Shape {
  int first_spectrum;
  std::vector<int> steps;  // each spectrum's shift, from the first's
  int lowest_entry, highest_entry;
};

struct Use {
  std::size_t shape;
  int entry;
};

// Fills `uses` as [slope][group of spectra].
std::vector<Shape> find_shapes(const CarrierRule& rule, int groups, std::vector<Use>& uses) {
  const int group_size = spectra_per_piece(rule.spectra);
  const int steepest = rule.steepest_slope_bins;
  uses.resize(static_cast<std::size_t>(2 * steepest + 1) * groups);
  std::vector<Shape> shapes;
  for (int group = 0; group < groups; ++group) {
    const int first = group * group_size;
    std::vector<int> steps(std::min(group_size, rule.spectra - first));
    std::map<std::vector<int>, std::size_t> known;
    for (int index = 0; index <= 2 * steepest; ++index) {
      const int slope = nth_slope(index);
      const int entry = track_shift(slope, first, rule.spectra);
      for (int step = 0; step < std::ssize(steps); ++step) {
        steps[step] = track_shift(slope, first + step, rule.spectra) - entry;
      }
      const auto [found, is_new] = known.try_emplace(steps, shapes.size());
      if (is_new) shapes.push_back({first, steps, entry, entry});
      Shape& shape = shapes[found->second];
      shape.lowest_entry = std::min(shape.lowest_entry, entry);
      shape.highest_entry = std::max(shape.highest_entry, entry);
      uses[static_cast<std::size_t>(index) * groups + group] = {found->second, entry};
    }
  }
  return shapes;
}

}  // namespace

CarrierTracks::CarrierTracks(const CarrierRule& rule, int bins)
    : halo{rule.steepest_slope_bins / 2 + 1},
      pieces_per_track{(rule.spectra - 1) / spectra_per_piece(rule.spectra) + 1} {
  std::vector<Use> uses;
  const std::vector<Shape> shapes = find_shapes(rule, pieces_per_track, uses);
  const auto affordable = static_cast<int>(most_floats_in_tiles / shapes.size());
  tile = round_up(std::max(std::min({bins, widest_tile, affordable}), 1));
  // Pieces are rounded up, so they read a little past the halo.
  row_pitch = round_up(tile + 2 * halo) + carrier_step_bins;
  floats = row_pitch * rule.spectra;
  for (const Shape& shape : shapes) {
    const int width = round_up(tile + shape.highest_entry - shape.lowest_entry);
    pieces.push_back({piece_sources.size(), static_cast<int>(shape.steps.size()), width, floats});
    floats += width;
    std::size_t row = shape.first_spectrum * row_pitch;
    for (const int step : shape.steps) {
      piece_sources.push_back(row + (halo + shape.lowest_entry + step));
      row += row_pitch;
    }
  }
  for (const Use& use : uses) {
    track_sources.push_back(pieces[use.shape].place + (use.entry - shapes[use.shape].lowest_entry));
  }
}

}  // namespace multibeam::kernels::cpu
