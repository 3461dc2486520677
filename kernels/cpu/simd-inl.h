// What the vector loops share. Highway includes this once for each target, hence the odd guard.
#if defined(MULTIBEAM_SIMD_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MULTIBEAM_SIMD_INL_H
#undef MULTIBEAM_SIMD_INL_H
#else
#define MULTIBEAM_SIMD_INL_H
#endif

#include <hwy/cache_control.h>
#include <hwy/highway.h>

#include <array>
#include <cstdint>

#include "kernels/chirp_phase.h"
#include "kernels/cpu/power_array.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Wide = hn::CappedTag<float, most_lanes>;
using Single = hn::CappedTag<float, 1>;
using Floats = hn::Vec<Wide>;
inline constexpr Wide wide;
inline constexpr Single single;
inline constexpr int lanes = static_cast<int>(hn::MaxLanes(wide));

// Sums restart this often, so that each adds values of like size and keeps its precision.
inline constexpr int run_values = 64 * lanes;

// Screens pass on whatever comes this close, so that their rounding never decides a detection.
inline constexpr float screen_margin = 0.999F;

// Reading down a bin, ask for the cache lines that the next bins but one will need.
inline constexpr int prefetch_distance = 2 * most_lanes;

// Calls body(tag, index) on whole vectors, and then on the rest one value at a time.
template <class Body>
HWY_INLINE void for_each_vector(int begin, int end, const Body& body) {
  int index = begin;
  for (; index + lanes <= end; index += lanes) body(wide, index);
  for (; index < end; ++index) body(single, index);
}

HWY_INLINE float sum_of(Floats values) { return hn::GetLane(hn::SumOfLanes(wide, values)); }
HWY_INLINE float max_of(Floats values) { return hn::GetLane(hn::MaxOfLanes(wide, values)); }

HWY_INLINE LaneSet lane_set(hn::Mask<Wide> mask) {
  std::array<std::uint8_t, 8> bits{};
  hn::StoreMaskBits(wide, mask, bits.data());
  return static_cast<LaneSet>(bits[0] | bits[1] << 8);
}

template <class D>
struct Phasor {
  hn::Vec<D> cos, sin;
};

// `phase` is in units of 2^-32 turn. Half a turn is a change of sign, which leaves polynomials over
// ±π/2; their error is under 10^-6.
template <class D>
HWY_INLINE Phasor<D> phasor(D tag, hn::Vec<hn::RebindToUnsigned<D>> phase) {
  const hn::RebindToUnsigned<D> words;
  const auto quarters = hn::BitCast(hn::RebindToSigned<D>{}, hn::Add(phase, phase));
  const auto x = hn::Mul(hn::ConvertTo(tag, quarters), hn::Set(tag, 0x1p-31F));
  const auto x2 = hn::Mul(x, x);
  auto sin = hn::MulAdd(x2, hn::Set(tag, -0.004333095F), hn::Set(tag, 0.079434345F));
  sin = hn::MulAdd(x2, sin, hn::Set(tag, -0.645892850F));
  sin = hn::Mul(x, hn::MulAdd(x2, sin, hn::Set(tag, 1.570791011F)));
  auto cos = hn::MulAdd(x2, hn::Set(tag, 0.000858163F), hn::Set(tag, -0.020810571F));
  cos = hn::MulAdd(x2, cos, hn::Set(tag, 0.253650711F));
  cos = hn::MulAdd(x2, cos, hn::Set(tag, -1.233698210F));
  cos = hn::MulAdd(x2, cos, hn::Set(tag, 0.999999953F));
  const auto sign = hn::BitCast(
      tag, hn::And(hn::Add(phase, hn::Set(words, 0x40000000U)), hn::Set(words, 0x80000000U)));
  return {hn::Xor(cos, sign), hn::Xor(sin, sign)};
}

HWY_INLINE std::uint32_t top_word(Turns phase) {
  return static_cast<std::uint32_t>((phase + (Turns{1} << 31)) >> 32);
}

// The phasors of rate·n + factor·n², from sample `first` on. Each lane steps its phase by first and
// second differences, in 32 bits, which holds the error under 2^-22 turn for `run_values` samples.
template <class D>
class PhaseRamp {
 public:
  HWY_INLINE PhaseRamp(D /*tag*/, Turns rate, Turns factor, std::uint32_t first) {
    constexpr int step = hn::MaxLanes(D{});
    std::array<std::uint32_t, step> phases;
    std::array<std::uint32_t, step> slopes;
    for (int lane = 0; lane < step; ++lane) {
      const Turns start = chirp_phase(factor, first + lane);
      phases[lane] = top_word(start + rate * (first + lane));
      slopes[lane] = top_word(chirp_phase(factor, first + lane + step) - start + rate * step);
    }
    phase_ = hn::LoadU(Words{}, phases.data());
    slope_ = hn::LoadU(Words{}, slopes.data());
    curve_ = hn::Set(Words{}, top_word(2 * chirp_phase(factor, step)));
  }

  HWY_INLINE Phasor<D> next() {
    const Phasor<D> now = phasor(D{}, phase_);
    phase_ = hn::Add(phase_, slope_);
    slope_ = hn::Add(slope_, curve_);
    return now;
  }

 private:
  using Words = hn::RebindToUnsigned<D>;

  hn::Vec<Words> phase_, slope_, curve_;
};

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
