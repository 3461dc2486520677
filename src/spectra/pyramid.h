#pragma once

#include <span>
#include <vector>

#include "kernels/slab/device.h"
#include "src/device/arena.h"
#include "src/spectra/layout.h"
#include "src/spectra/noise_sample.h"

namespace multibeam::spectra {

namespace slab = kernels::slab;
using slab::Span;

// Channels whose power has changed, at this level and all above it.
struct Change {
  Span channels;
  int finest_level = 0;
};

// For each level, runs of cells in rising order that do not overlap.
using CellsOfLevels = std::vector<std::vector<Span>>;

// A slab's power at every level, and its noise, on a device.
class Pyramid {
 public:
  Pyramid(const SlabShape& shape, device::Arena& arena);

  // Makes room for this slab, whose power the caller then writes to level 0.
  void start(slab::Device& device, const io::Slab& read, std::int64_t channels_per_coarse);
  // Measures the noise and makes the other levels.
  void build(slab::Device& device, const NoiseKind& noise);
  // Does that again around the changes. Returns the cells whose sigmas may have changed.
  CellsOfLevels refresh(slab::Device& device, std::span<const Change> changes);

  [[nodiscard]] const slab::Levels& levels() const { return levels_; }
  [[nodiscard]] const NoiseKind& noise() const { return noise_; }

 private:
  void measure(slab::Device& device, const CellsOfLevels& blocks, bool again);

  slab::Levels levels_;
  NoiseKind noise_;
  CellsOfLevels blocks_;  // in runs of cells
  Span* block_room_ = nullptr;
};

}  // namespace multibeam::spectra
