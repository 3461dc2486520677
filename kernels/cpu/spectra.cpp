#include "kernels/cpu/spectra.h"

#include <algorithm>

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/spectra.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

// Processors do not prefetch across pages by themselves.
constexpr int samples_ahead = 512;

int vector_lanes() { return lanes; }
const char* vector_target() { return hwy::TargetName(HWY_TARGET); }

template <class D>
HWY_INLINE void dechirp_run(D tag, const float* real, const float* imag, Turns factor,
                            std::uint32_t first, int count, float* out) {
  PhaseRamp ramp{tag, 0, factor, first};
  for (int index = 0; index < count; index += hn::MaxLanes(tag)) {
    hwy::Prefetch(real + first + index + samples_ahead);
    hwy::Prefetch(imag + first + index + samples_ahead);
    const auto [cos, sin] = ramp.next();
    const auto re = hn::LoadU(tag, real + first + index);
    const auto im = hn::LoadU(tag, imag + first + index);
    hn::StoreInterleaved2(hn::NegMulAdd(im, sin, hn::Mul(re, cos)),
                          hn::MulAdd(re, sin, hn::Mul(im, cos)), tag, out + 2 * index);
  }
}

void dechirp(const float* real, const float* imag, Turns factor, std::uint32_t first_sample,
             std::span<Complex> out) {
  auto* parts = reinterpret_cast<float*>(out.data());
  const auto size = static_cast<int>(out.size());
  const int whole = size - size % lanes;
  for (int done = 0; done < whole; done += run_values) {
    dechirp_run(wide, real, imag, factor, first_sample + done, std::min(run_values, whole - done),
                parts + 2 * done);
  }
  dechirp_run(single, real, imag, factor, first_sample + whole, size - whole, parts + 2 * whole);
}

SumMax sum_max(std::span<const float> values) {
  constexpr std::size_t chains = 4;  // hide the latency of adding
  double sum = 0;
  Floats max = hn::Zero(wide);
  std::size_t index = 0;
  const std::size_t whole = values.size() - values.size() % (chains * lanes);
  while (index < whole) {
    Floats run = hn::Zero(wide);
    for (const std::size_t end = std::min(index + chains * run_values, whole); index < end;
         index += chains * lanes) {
      const float* next = &values[index];
      const Floats a = hn::LoadU(wide, next);
      const Floats b = hn::LoadU(wide, next + lanes);
      const Floats c = hn::LoadU(wide, next + 2 * lanes);
      const Floats d = hn::LoadU(wide, next + 3 * lanes);
      run = hn::Add(run, hn::Add(hn::Add(a, b), hn::Add(c, d)));
      max = hn::Max(max, hn::Max(hn::Max(a, b), hn::Max(c, d)));
    }
    sum += sum_of(run);
  }
  float highest = max_of(max);
  for (const float value : values.subspan(whole)) {
    sum += value;
    highest = std::max(highest, value);
  }
  return {static_cast<float>(sum), highest};
}

template <class D>
HWY_INLINE hn::Vec<D> store_power(D tag, const Complex* bins, float* power) {
  hn::Vec<D> re;
  hn::Vec<D> im;
  hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(bins), re, im);
  const auto value = hn::MulAdd(re, re, hn::Mul(im, im));
  hn::StoreU(value, tag, power);
  return value;
}

void power_spectrum(std::span<const Complex> bins, float* power) {
  for_each_vector(0, static_cast<int>(bins.size()), [&](auto tag, int bin) HWY_ATTR {
    store_power(tag, bins.data() + bin, power + bin);
  });
}

template <class D>
HWY_INLINE void reduce_spectra(D tag, const Complex* spectra, int length, int first_bin,
                               float* power, std::size_t pitch, std::span<SumMax> totals) {
  constexpr int step = hn::MaxLanes(D{});
  for (SumMax& total : totals) {
    auto sum = store_power(tag, spectra, power);
    auto max = hn::IfThenZeroElse(hn::FirstN(tag, first_bin), sum);
    for (int bin = step; bin < length;) {
      auto run = hn::Zero(tag);
      for (const int end = std::min(bin + run_values, length); bin < end; bin += step) {
        const auto value = store_power(tag, spectra + bin, power + bin);
        run = hn::Add(run, value);
        max = hn::Max(max, value);
      }
      sum = hn::Add(sum, run);
    }
    total = {hn::GetLane(hn::SumOfLanes(tag, sum)), hn::GetLane(hn::MaxOfLanes(tag, max))};
    spectra += length;
    power += pitch;
  }
}

void power_sum_max(const Complex* spectra, int length, int first_bin, float* power,
                   std::size_t pitch, std::span<SumMax> totals) {
  if (length >= lanes) {
    reduce_spectra(wide, spectra, length, first_bin, power, pitch, totals);
  } else {
    reduce_spectra(hn::CappedTag<float, 8>{}, spectra, length, first_bin, power, pitch, totals);
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(vector_lanes);
HWY_EXPORT(vector_target);
HWY_EXPORT(dechirp);
HWY_EXPORT(sum_max);
HWY_EXPORT(power_spectrum);
HWY_EXPORT(power_sum_max);

int vector_lanes() { return HWY_DYNAMIC_DISPATCH(vector_lanes)(); }

const char* vector_target() { return HWY_DYNAMIC_DISPATCH(vector_target)(); }

void dechirp(const float* real, const float* imag, Turns factor, std::uint32_t first_sample,
             std::span<Complex> out) {
  HWY_DYNAMIC_DISPATCH(dechirp)(real, imag, factor, first_sample, out);
}

SumMax sum_max(std::span<const float> values) { return HWY_DYNAMIC_DISPATCH(sum_max)(values); }

void power_spectrum(std::span<const Complex> bins, float* power) {
  HWY_DYNAMIC_DISPATCH(power_spectrum)(bins, power);
}

void power_sum_max(const Complex* spectra, int length, int first_bin, float* power,
                   std::size_t pitch, std::span<SumMax> totals) {
  HWY_DYNAMIC_DISPATCH(power_sum_max)(spectra, length, first_bin, power, pitch, totals);
}

}  // namespace multibeam::kernels::cpu
#endif
