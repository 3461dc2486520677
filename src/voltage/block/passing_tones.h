#pragma once

#include <optional>

#include "io/detection.h"
#include "src/voltage/block/track_power.h"
#include "src/voltage/layout/schedule.h"

// A fast tone crosses a subband in less than a block. The engine's track for it wraps round the
// band, so its middle may lie where the tone never was.
namespace multibeam::voltage {

// Whether a carrier's track is long enough for that. Rows here are in the engine's frame.
bool may_leave_subband(const Block& block, const io::Detection& row);

// The carrier cut down to its crossing of the block's own band, or nothing if the track has no
// power there.
std::optional<io::Detection> crossing_of(const Block& block, io::Detection row,
                                         const TrackPower& power);

}  // namespace multibeam::voltage
