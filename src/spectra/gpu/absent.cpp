#include "io/error.h"
#include "src/spectra/gpu_device.h"

namespace multibeam::spectra {

std::unique_ptr<kernels::slab::Device> make_gpu_device(int /*gpu_index*/) {
  throw io::InputError{"this build has no CUDA; use `device=cpu`"};
}

}  // namespace multibeam::spectra
