// What a build without CUDA has in place of this folder.

#include "io/error.h"
#include "src/device/survey.h"
#include "src/search/channeliser.h"

namespace multibeam::search {

std::unique_ptr<Channeliser> make_gpu_channeliser(const kernels::FilterBank& /*bank*/,
                                                  int /*device*/) {
  throw io::InputError{device::survey_gpus().why_none + "; use --device cpu"};
}

}  // namespace multibeam::search
