#pragma once

#include <cstdint>
#include <span>

#include "src/frontend/holes.h"

namespace multibeam::voltage {

using frontend::Hole;

// Brings one polarisation of a block to unit power, with noise in its holes. Zeros there would
// lower the means that the detectors divide by. The noise has the spectrum of the rest, less its
// lines. `holes` are the block's, and joined; samples that are not finite are added to them.
void condition(kernels::Device& device, std::span<kernels::Complex> samples, int polarization,
               std::vector<Hole>& holes, std::uint64_t seed);

// At the ends of a stretch the channeliser sees every strong line start or stop, which is a click
// in all subbands.
void mute_clicks(kernels::Device& device, std::span<kernels::Complex> samples);

}  // namespace multibeam::voltage
