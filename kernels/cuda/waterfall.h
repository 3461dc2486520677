#pragma once

#include "kernels/cuda/queue.h"
#include "kernels/waterfall.h"

namespace multibeam::kernels::gpu {

std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples, Queue& queue);

}  // namespace multibeam::kernels::gpu
