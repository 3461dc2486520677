#pragma once

#include <cstdint>
#include <span>

#include "kernels/portable.h"
#include "src/search/block/holes.h"

namespace multibeam::search {

// Copies one polarisation of a block to `out` at unit power, with noise in its holes. Zeros there
// would lower the means that the detectors divide by. The noise has the spectrum of the rest, less
// its lines. `holes` are joined and count from the start of `raw`. Returns false, having done
// nothing, if a sample outside them is not finite.
bool condition(std::span<const kernels::Complex> raw, std::span<const Hole> holes,
               std::uint64_t seed, std::span<kernels::Complex> out);

}  // namespace multibeam::search
