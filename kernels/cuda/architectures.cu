#include <algorithm>
#include <array>

#include "kernels/cuda/runtime.h"

namespace multibeam::kernels::gpu {

// Asking the runtime instead would start a context on every card, which takes seconds on a server.
bool is_built_for(int major, int minor) {
  constexpr std::array built{__CUDA_ARCH_LIST__};
  const int version = 100 * major + 10 * minor;
  const bool has_machine_code = std::ranges::any_of(
      built, [&](int target) { return target / 100 == major && target <= version; });
  return has_machine_code || version > built.back();  // the newest target's PTX serves those
}

}  // namespace multibeam::kernels::gpu
