#include "kernels/cpu/pixel_rows.h"

#include <cfloat>
#include <cmath>

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/pixel_rows.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

bool find_blank(const float* power, std::size_t count) {
  const hn::CappedTag<float, 16> tag;
  std::size_t at = 0;
  for (; at + hn::Lanes(tag) < count; at += hn::Lanes(tag)) {
    const auto value = hn::LoadU(tag, power + at);
    const auto size = hn::Abs(value);
    const auto usable = hn::And(hn::Gt(size, hn::Zero(tag)), hn::Le(size, hn::Set(tag, FLT_MAX)));
    if (!hn::AllTrue(tag, usable)) return true;
    if (hn::AllTrue(tag, hn::Eq(value, hn::LoadU(tag, power + at + 1)))) return true;
  }
  for (; at < count; ++at) {
    if (power[at] == 0 || !std::isfinite(power[at])) return true;
  }
  return false;
}

void multiply_pixels(float* power, const float* gains, std::size_t count) {
  const hn::ScalableTag<float> tag;
  std::size_t at = 0;
  for (; at + hn::Lanes(tag) <= count; at += hn::Lanes(tag)) {
    hn::StoreU(hn::Mul(hn::LoadU(tag, power + at), hn::LoadU(tag, gains + at)), tag, power + at);
  }
  for (; at < count; ++at) power[at] *= gains[at];
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(find_blank);
HWY_EXPORT(multiply_pixels);

bool may_have_blanks(std::span<const float> power) {
  return HWY_DYNAMIC_DISPATCH(find_blank)(power.data(), power.size());
}

void multiply(std::span<float> power, const float* gains) {
  HWY_DYNAMIC_DISPATCH(multiply_pixels)(power.data(), gains, power.size());
}

}  // namespace multibeam::kernels::cpu
#endif
