#pragma once

#include <cfloat>
#include <cmath>
#include <limits>

#include "kernels/portable.h"

// The operations of lanes, for single values. They treat NaN alike on every device.
namespace multibeam::kernels::slab {

template <class Value>
MULTIBEAM_SHARED Value at_least(Value value, Value least) {
  return value > least ? value : least;
}

template <class Value>
MULTIBEAM_SHARED Value at_most(Value value, Value most) {
  return value < most ? value : most;
}

MULTIBEAM_SHARED float greater(float a, float b) { return at_least(a, b); }
MULTIBEAM_SHARED float lesser(float a, float b) { return at_most(a, b); }
MULTIBEAM_SHARED float magnitude(float value) { return std::fabs(value); }
MULTIBEAM_SHARED float root(float value) { return std::sqrt(value); }
MULTIBEAM_SHARED bool is_number(float value) { return std::fabs(value) <= FLT_MAX; }
MULTIBEAM_SHARED float missing() { return std::numeric_limits<float>::quiet_NaN(); }

}  // namespace multibeam::kernels::slab
