#pragma once

#include "kernels/cuda/queue.h"
#include "kernels/device.h"

namespace multibeam::kernels::gpu {

std::unique_ptr<Channeliser> make_channeliser(const FilterBank& bank, Queue& queue);

}  // namespace multibeam::kernels::gpu
