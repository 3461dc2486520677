#include "kernels/cpu/track_power.h"

#include <algorithm>
#include <complex>

#include "kernels/chirp_phase.h"

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/track_power.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

struct TrackSums {
  std::complex<double> amplitude;
  double energy = 0;
};

template <class D>
HWY_INLINE void add_run(D tag, const Complex* samples, Turns rate, Turns factor,
                        std::uint32_t first, int count, TrackSums& sums) {
  PhaseRamp ramp{tag, rate, factor, first};
  auto real = hn::Zero(tag);
  auto imag = hn::Zero(tag);
  auto energy = hn::Zero(tag);
  for (int index = 0; index < count; index += hn::MaxLanes(tag)) {
    hn::Vec<D> re;
    hn::Vec<D> im;
    hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(samples + first + index), re, im);
    const auto [cos, sin] = ramp.next();
    real = hn::Add(real, hn::NegMulAdd(im, sin, hn::Mul(re, cos)));
    imag = hn::Add(imag, hn::MulAdd(re, sin, hn::Mul(im, cos)));
    energy = hn::Add(energy, hn::MulAdd(re, re, hn::Mul(im, im)));
  }
  sums.amplitude += std::complex<double>{hn::GetLane(hn::SumOfLanes(tag, real)),
                                         hn::GetLane(hn::SumOfLanes(tag, imag))};
  sums.energy += hn::GetLane(hn::SumOfLanes(tag, energy));
}

double track_power(std::span<const Complex> samples, Sweep sweep) {
  const Turns rate = to_turns(-sweep.turns_per_sample);
  const Turns factor = to_turns(-sweep.turns_per_sample_squared / 2);
  const auto size = static_cast<int>(samples.size());
  const int whole = size - size % lanes;
  TrackSums sums;
  for (int done = 0; done < whole; done += run_values) {
    add_run(wide, samples.data(), rate, factor, done, std::min(run_values, whole - done), sums);
  }
  add_run(single, samples.data(), rate, factor, whole, size - whole, sums);
  return sums.energy > 0 ? std::norm(sums.amplitude) / sums.energy : 0;
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(track_power);

double track_power(std::span<const Complex> samples, Sweep sweep) {
  return HWY_DYNAMIC_DISPATCH(track_power)(samples, sweep);
}

}  // namespace multibeam::kernels::cpu
#endif
