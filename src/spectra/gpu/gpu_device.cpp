#include "src/spectra/gpu_device.h"

#include "kernels/cuda/slab_device.h"

namespace multibeam::spectra {

std::unique_ptr<kernels::slab::Device> make_gpu_device(int gpu_index) {
  return kernels::slab::make_gpu_device(gpu_index);
}

}  // namespace multibeam::spectra
