#include "io/error.h"
#include "src/spectra/screen.h"

namespace multibeam::spectra {

std::unique_ptr<Screen> make_gpu_screen(const DriftGrid& /*grid*/, int /*gpu_index*/) {
  throw io::InputError{"this build has no CUDA; use `device=cpu`"};
}

std::int64_t gpu_screen_bytes(const DriftGrid& /*grid*/, int /*channels*/) { return 0; }

}  // namespace multibeam::spectra
