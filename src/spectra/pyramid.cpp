#include "src/spectra/pyramid.h"

#include <algorithm>
#include <cmath>

namespace multibeam::spectra {
namespace {

using slab::lane_count;

// Two runs of cells make one of the next level.
constexpr int pair_cells = 2 * lane_count;

int cells_at(int channels, int level) { return ((channels - 1) >> level) + 1; }
int runs_of(int cells) { return (cells + lane_count - 1) / lane_count; }

// A block is far longer than its level's filters, which would otherwise lose to the fitted line.
// It stops where coarse channels meet, as each may have a gain of its own.
std::vector<Span> blocks_of(int level, const io::Slab& read, std::int64_t coarse) {
  constexpr int fewest_cells = 128;
  const int wanted_pairs = std::max(1024 >> level, 256) / pair_cells;
  const int runs = runs_of(cells_at(static_cast<int>(read.channels), level));
  std::vector<int> edges{0};  // in pairs of runs
  if (coarse >> level >= fewest_cells) {
    for (std::int64_t edge = coarse - read.first_channel % coarse; edge < read.channels;
         edge += coarse) {
      const auto pair = static_cast<int>(((edge >> level) + lane_count) / pair_cells);
      if (pair > 0 && 2 * pair + 1 < runs) edges.push_back(pair);
    }
  }
  edges.push_back((runs + 1) / 2);
  std::vector<Span> blocks;
  for (std::size_t edge = 1; edge < edges.size(); ++edge) {
    const int first = edges[edge - 1];
    const std::int64_t pairs = edges[edge] - first;
    const std::int64_t count = std::max<std::int64_t>((pairs + wanted_pairs / 2) / wanted_pairs, 1);
    const auto run_of = [&](std::int64_t block) {
      return std::min(2 * (first + static_cast<int>(block * pairs / count)), runs);
    };
    for (std::int64_t block = 0; block < count; ++block) {
      blocks.push_back({run_of(block), run_of(block + 1)});
    }
  }
  return blocks;
}

}  // namespace

Pyramid::Pyramid(const SlabShape& shape, device::Arena& arena)
    : levels_{.top = shape.top_level, .rows = shape.rows} {
  std::size_t most_blocks = 0;
  for (int index = 0; index <= levels_.top; ++index) {
    slab::Level& level = levels_.at[index];
    const int pairs = (runs_of(cells_at(shape.most_channels, index)) + 1) / 2;
    level.stride = (pairs + 1) * pair_cells;
    const std::size_t cells = std::size_t{1} * level.stride * shape.rows;
    if (auto* power = arena.take<float>(pair_cells + cells)) level.power = power + pair_cells;
    level.noise = arena.take<slab::NoiseLine>(cells / lane_count);
    most_blocks += pairs;
  }
  block_room_ = arena.take<Span>(most_blocks);
}

void Pyramid::start(slab::Device& device, const io::Slab& read, std::int64_t channels_per_coarse) {
  blocks_.clear();
  for (int index = 0; index <= levels_.top; ++index) {
    slab::Level& level = levels_.at[index];
    blocks_.push_back(blocks_of(index, read, channels_per_coarse));
    const int cells = cells_at(static_cast<int>(read.channels), index);
    if (cells == level.cells) continue;
    if (level.cells == 0)
      device.fill_missing({level.power - pair_cells, 1, pair_cells, pair_cells});
    level.cells = cells;
    device.fill_missing({level.power + cells, levels_.rows, level.stride - cells, level.stride});
  }
}

void Pyramid::build(slab::Device& device, const NoiseKind& noise) {
  noise_ = noise;
  for (int index = 0; index <= levels_.top; ++index) {
    const double channels = std::ldexp(1.0, index);
    const double variance = 1 + 2 * noise.correlation * (1 - 1 / channels);
    levels_.at[index].skew = static_cast<float>(noise.skew * std::sqrt(variance / channels));
    levels_.at[index].correlation = static_cast<float>(noise.correlation / (channels * variance));
  }
  measure(device, blocks_, false);
}

CellsOfLevels Pyramid::refresh(slab::Device& device, std::span<const Change> changes) {
  CellsOfLevels touched(blocks_.size());
  for (int index = 0; index <= levels_.top; ++index) {
    const std::vector<Span>& blocks = blocks_[index];
    std::vector<bool> changed(blocks.size());
    for (const auto& [channels, finest_level] : changes) {
      if (finest_level > index) continue;
      const int last_run = ((channels.end - 1) >> index) / lane_count;
      auto block =
          std::ranges::upper_bound(blocks, (channels.first >> index) / lane_count, {}, &Span::end);
      for (; block != blocks.end() && block->first <= last_run; ++block) {
        changed[block - blocks.begin()] = true;
      }
    }
    for (std::size_t block = 0; block < blocks.size(); ++block) {
      if (changed[block]) touched[index].push_back(blocks[block]);
    }
  }
  measure(device, touched, true);
  for (std::vector<Span>& spans : touched) {
    for (Span& span : spans) span = {span.first * lane_count, span.end * lane_count};
  }
  return touched;
}

void Pyramid::measure(slab::Device& device, const CellsOfLevels& blocks, bool again) {
  std::vector<Span> all;
  for (const std::vector<Span>& some : blocks) all.insert(all.end(), some.begin(), some.end());
  device.put(all, block_room_);
  const Span* next = block_room_;
  for (int index = 0; index <= levels_.top; ++index) {
    const auto count = static_cast<int>(blocks[index].size());
    device.run(slab::MeasureNoise{
        levels_.at[index], index < levels_.top ? levels_.at[index + 1] : slab::Level{},
        levels_.rows, static_cast<float>(1 / noise_.sigma), again, next, count});
    next += count;
  }
}

}  // namespace multibeam::spectra
