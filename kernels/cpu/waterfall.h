#pragma once

#include <memory>

#include "kernels/waterfall.h"

namespace multibeam::kernels::cpu {

std::unique_ptr<Waterfall> make_waterfall(int length, std::int64_t samples);

}  // namespace multibeam::kernels::cpu
