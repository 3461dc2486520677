// What a build without CUDA has in place of this folder.

#include "io/error.h"
#include "src/bench/probe.h"
#include "src/device/survey.h"

namespace multibeam::bench {

std::unique_ptr<Probe> make_gpu_probe(int /*device*/) {
  throw io::InputError{device::survey_gpus().why_none + "; use `device=cpu`"};
}

}  // namespace multibeam::bench
