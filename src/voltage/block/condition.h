#pragma once

#include <cstdint>
#include <span>

#include "src/frontend/holes.h"

namespace multibeam::voltage {

using frontend::Hole;

// One polarisation of a block.
struct Series {
  std::span<kernels::Complex> samples;
  int polarization = 0;
  std::vector<Hole>* holes = nullptr;  // the block's, joined
  std::uint64_t seed = 0;
};

std::int64_t samples_outside_holes(const Series& series);

// Brings each to unit power, with noise in its holes. Zeros there would lower the means that the
// detectors divide by. The noise has the spectrum of the rest, less its lines. Samples that are not
// finite are added to the holes.
void condition(kernels::Device& device, std::span<const Series> all);

// At the ends of a stretch the channeliser sees every strong line start or stop, which is a click
// in all subbands.
void mute_clicks(kernels::Device& device, std::span<const Series> all);

}  // namespace multibeam::voltage
