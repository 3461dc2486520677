#pragma once

#include <memory>

#include "kernels/slab/device.h"

namespace multibeam::spectra {

// Throws io::InputError in a build without CUDA.
std::unique_ptr<kernels::slab::Device> make_gpu_device(int gpu_index);

}  // namespace multibeam::spectra
