#pragma once

#include "io/detection.h"
#include "src/voltage/layout/schedule.h"

namespace multibeam::voltage {

// Takes a detection from the engine's frame, which starts at the block's first sample and its
// bin 0, to the recording's time and the sky.
io::Detection on_sky(const Block& block, io::Detection row);

}  // namespace multibeam::voltage
