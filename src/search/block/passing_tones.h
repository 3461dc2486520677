#pragma once

#include <optional>
#include <span>

#include "io/detection.h"
#include "kernels/portable.h"
#include "src/search/layout/schedule.h"

// A fast tone crosses a subband in less than a block. The engine's track for it wraps round the
// band, so its middle may lie where the tone never was.
namespace multibeam::search {

// Whether a carrier's track is long enough for that. Rows here are in the engine's frame.
bool may_leave_subband(const Block& block, const io::Detection& row);

// The carrier cut down to its crossing of the block's own band, or nothing if the track has no
// power there. `samples` is [polarization][sample], at unit power.
std::optional<io::Detection> crossing_of(const Block& block, io::Detection row,
                                         std::span<const kernels::Complex> samples);

}  // namespace multibeam::search
