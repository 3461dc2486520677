#include "kernels/cpu/levels.h"

#include <algorithm>
#include <cmath>

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/levels.cpp"
#include <hwy/foreach_target.h>
#include "kernels/cpu/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

float sum_squares(const float* values, int count) {
  Floats sums = hn::Zero(wide);
  int at = 0;
  for (; at + lanes <= count; at += lanes) {
    const Floats value = hn::LoadU(wide, values + at);
    sums = hn::MulAdd(value, value, sums);
  }
  float sum = sum_of(sums);
  for (; at < count; ++at) sum += values[at] * values[at];
  return sum;
}

Complex sum_run(const Complex* samples, int count) {
  Floats real = hn::Zero(wide);
  Floats imag = hn::Zero(wide);
  int at = 0;
  for (; at + lanes <= count; at += lanes) {
    Floats re;
    Floats im;
    hn::LoadInterleaved2(wide, reinterpret_cast<const float*>(samples + at), re, im);
    real = hn::Add(real, re);
    imag = hn::Add(imag, im);
  }
  Complex sum{sum_of(real), sum_of(imag)};
  for (; at < count; ++at) sum += samples[at];
  return sum;
}

float sum_magnitudes(const Complex* samples, int count) {
  Floats sums = hn::Zero(wide);
  int at = 0;
  for (; at + lanes <= count; at += lanes) {
    Floats re;
    Floats im;
    hn::LoadInterleaved2(wide, reinterpret_cast<const float*>(samples + at), re, im);
    sums = hn::Add(sums, hn::Sqrt(hn::MulAdd(re, re, hn::Mul(im, im))));
  }
  float sum = sum_of(sums);
  for (; at < count; ++at) sum += std::abs(samples[at]);
  return sum;
}

void scale_twice(const float* from, int count, float factor, float* to) {
  for_each_vector(0, count, [&](auto tag, int at) HWY_ATTR {
    const auto factors = hn::Set(tag, factor);
    hn::StoreU(hn::Mul(hn::Mul(hn::LoadU(tag, from + at), factors), factors), tag, to + at);
  });
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {
namespace {

HWY_EXPORT(sum_squares);
HWY_EXPORT(sum_run);
HWY_EXPORT(sum_magnitudes);
HWY_EXPORT(scale_twice);

constexpr std::size_t run_samples = 1024;

// A float's sum stays accurate over a short run, so the runs' sums are added as doubles.
template <class Total, class Sum>
Total sum_in_runs(std::span<const Complex> samples, Sum sum) {
  Total total{};
  for (std::size_t first = 0; first < samples.size(); first += run_samples) {
    total += sum(&samples[first], static_cast<int>(std::min(run_samples, samples.size() - first)));
  }
  return total;
}

}  // namespace

double energy_of(std::span<const Complex> samples) {
  constexpr float least_exact = 1e-25F;
  double energy = 0;
  for (std::size_t first = 0; first < samples.size(); first += run_samples) {
    const auto run = samples.subspan(first, std::min(run_samples, samples.size() - first));
    const float sum = HWY_DYNAMIC_DISPATCH(sum_squares)(reinterpret_cast<const float*>(run.data()),
                                                        2 * static_cast<int>(run.size()));
    if (std::isfinite(sum) && sum > least_exact) {
      energy += sum;
    } else {  // the squares do not fit a float
      for (const std::complex<double> sample : run) energy += std::norm(sample);
    }
  }
  return energy;
}

std::complex<double> total_of(std::span<const Complex> samples) {
  return sum_in_runs<std::complex<double>>(samples, HWY_DYNAMIC_DISPATCH(sum_run));
}

double mean_magnitude_of(std::span<const Complex> samples) {
  return sum_in_runs<double>(samples, HWY_DYNAMIC_DISPATCH(sum_magnitudes)) /
         static_cast<double>(samples.size());
}

// By the scale's root twice, because the scale itself may not fit a float.
void copy_scaled(std::span<const Complex> from, double scale, Complex* to) {
  HWY_DYNAMIC_DISPATCH(scale_twice)
  (reinterpret_cast<const float*>(from.data()), 2 * static_cast<int>(from.size()),
   static_cast<float>(std::sqrt(scale)), reinterpret_cast<float*>(to));
}

}  // namespace multibeam::kernels::cpu
#endif
