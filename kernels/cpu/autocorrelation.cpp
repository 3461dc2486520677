#include "kernels/cpu/autocorrelation.h"

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/autocorrelation.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

// The even bins going up, then the odd bins coming down.
void shuffle_for_dct(const float* power, int length, float* out) {
  for_each_vector(0, length / 2, [&](auto tag, int pair) HWY_ATTR {
    auto even = hn::Zero(tag);
    auto odd = hn::Zero(tag);
    hn::LoadInterleaved2(tag, power + 2 * pair, even, odd);
    hn::StoreU(even, tag, out + pair);
    hn::StoreU(hn::Reverse(tag, odd), tag, out + length - pair - hn::Lanes(tag));
  });
}

// With Z the FFT of the shuffled values taken in pairs, M its length and θ = πk / 4M,
//   DCT[k] = Re((Z[k] + Z*[M - k])·e^(-iθ)) + Im((Z[k] - Z*[M - k])·e^(-5iθ)).
// Working the factors out costs less than fetching them from a table of that size.
void square_dct(const float* transform, int half, float* lags) {
  const float first = 2 * (transform[0] + transform[1]);
  lags[0] = first * first;
  const std::uint32_t phase_step = (1U << 29) / half;
  for_each_vector(1, half, [&](auto tag, int lag) HWY_ATTR {
    const hn::RebindToUnsigned<decltype(tag)> words;
    auto re = hn::Zero(tag);
    auto im = re;
    auto mirror_re = re;
    auto mirror_im = re;
    hn::LoadInterleaved2(tag, transform + 2 * lag, re, im);
    hn::LoadInterleaved2(tag, transform + 2 * (half - lag + 1 - hn::Lanes(tag)), mirror_re,
                         mirror_im);
    mirror_re = hn::Reverse(tag, mirror_re);
    mirror_im = hn::Reverse(tag, mirror_im);
    const auto phase =
        hn::Mul(hn::Add(hn::Iota(words, 0), hn::Set(words, lag)), hn::Set(words, phase_step));
    const auto slow = phasor(tag, phase);
    const auto fast = phasor(tag, hn::Add(phase, hn::ShiftLeft<2>(phase)));
    auto value = hn::Mul(hn::Add(re, mirror_re), slow.cos);
    value = hn::MulAdd(hn::Sub(im, mirror_im), slow.sin, value);
    value = hn::MulAdd(hn::Add(im, mirror_im), fast.cos, value);
    value = hn::NegMulAdd(hn::Sub(re, mirror_re), fast.sin, value);
    hn::StoreU(hn::Mul(value, value), tag, lags + lag);
  });
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(shuffle_for_dct);
HWY_EXPORT(square_dct);

std::span<const float> autocorrelate(std::span<const float> power, const Fft& half_fft,
                                     Complex* scratch, Complex* more_scratch) {
  const auto length = static_cast<int>(power.size());
  auto* values = reinterpret_cast<float*>(scratch);
  HWY_DYNAMIC_DISPATCH(shuffle_for_dct)(power.data(), length, values);
  half_fft.run(scratch, more_scratch);
  HWY_DYNAMIC_DISPATCH(square_dct)(reinterpret_cast<float*>(more_scratch), length / 2, values);
  return {values, power.size() / 2};
}

}  // namespace multibeam::kernels::cpu
#endif
