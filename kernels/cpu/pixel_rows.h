#pragma once

#include <span>

// What the host does to each row of a filterbank while it is still in the cache.
namespace multibeam::kernels::cpu {

// False only if no pixel is zero, infinite or NaN, and no 32 in a row are equal.
bool may_have_blanks(std::span<const float> power);

void multiply(std::span<float> power, const float* gains);

}  // namespace multibeam::kernels::cpu
