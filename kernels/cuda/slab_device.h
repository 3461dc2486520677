#pragma once

#include "kernels/slab/device.h"

namespace multibeam::kernels::slab {

std::unique_ptr<Device> make_gpu_device(int gpu_index);

}  // namespace multibeam::kernels::slab
