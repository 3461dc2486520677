#pragma once

#include <memory>
#include <vector>

#include "src/voltage/block/flaws.h"

namespace multibeam::voltage {

// A block whose samples are on the device, where the engine will read them.
struct ReadyBlock {
  Block block;
  std::span<kernels::Complex> samples;  // [polarization][sample]
  Flaws flaws;                          // its band's
  std::vector<Hole> holes;              // in its own samples
  bool usable = false;                  // some sample is outside them
  std::vector<io::Detection> removed_lines;

  [[nodiscard]] std::span<kernels::Complex> samples_of(int polarization) const {
    const std::int64_t count = block.plan_inputs().shape.samples;
    return samples.subspan(polarization * count, count);
  }
  // The same however the run is split, and whatever other inputs it has.
  [[nodiscard]] std::uint64_t seed_for(int purpose) const;
};

// Finds the holes in some blocks of one window, and conditions them together.
void condition_blocks(kernels::Device& device, std::span<ReadyBlock> blocks);

}  // namespace multibeam::voltage
