#pragma once

#include "src/engine/devices.h"

namespace multibeam::engine {

// Makes a card the calling thread's. Throws io::InputError if this build cannot use it.
GpuDevice select_gpu(int index);

}  // namespace multibeam::engine
