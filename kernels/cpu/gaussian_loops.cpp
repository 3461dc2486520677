#include "kernels/cpu/gaussian_loops.h"

#include <algorithm>

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/gaussian_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

// Returns the sum of all points.
HWY_INLINE Floats sum_into_points(const PowerArray& power, const GaussianRule& rule,
                                  float* points) {
  const std::size_t pitch = power.pitch;
  const int adds = rule.spectra_per_point;
  const float* row = power.values;
  Floats total = hn::Zero(wide);
  for (int point = 0; point < rule.points; ++point) {
    Floats sum = hn::Zero(wide);
    for (int add = 0; add < adds; ++add, row += pitch) {
      hwy::Prefetch(row + prefetch_distance);
      sum = hn::Add(sum, hn::LoadU(wide, row));
    }
    hn::Store(sum, wide, points + point * lanes);
    total = hn::Add(total, sum);
  }
  return total;
}

LaneSet screen_gaussians(const PowerArray& power, const GaussianRule& rule, const float* weights,
                         GaussianNeeds needs, float* points, float* scratch, LaneSet* offsets) {
  const int size = rule.points;
  const int half_width = rule.half_width;
  const Floats zero = hn::Zero(wide);
  const Floats total = sum_into_points(power, rule, points);
  const Floats scale = hn::IfThenElseZero(hn::Gt(total, zero), hn::Div(hn::Set(wide, size), total));

  // The baseline is what lies before the crossing plus what lies after it.
  float* before = scratch;
  float* after = scratch + (size + 1) * lanes;
  Floats max = zero;
  Floats squares = zero;
  Floats sum = zero;
  for (int point = 0; point < size; ++point) {
    const Floats value = hn::Mul(hn::Load(wide, points + point * lanes), scale);
    hn::Store(value, wide, points + point * lanes);
    hn::Store(sum, wide, before + point * lanes);
    sum = hn::Add(sum, value);
    max = hn::Max(max, value);
    squares = hn::MulAdd(value, value, squares);
  }
  const auto strong = hn::Gt(max, hn::Set(wide, rule.power_threshold));
  if (hn::AllFalse(wide, strong)) return 0;
  sum = zero;
  for (int point = size - 1; point >= 0; --point) {
    hn::Store(sum, wide, after + point * lanes);
    sum = hn::Add(sum, hn::Load(wide, points + point * lanes));
  }

  // No variance is below 1, so null_chisqr is at most adds × the average of (point / mean - 1)².
  // With points of average 1, that needs only their average square.
  const Floats one = hn::Set(wide, 1);
  const Floats average_square = hn::Div(squares, hn::Set(wide, size * screen_margin));
  const Floats excess =
      hn::Set(wide, needs.null_chisqr * screen_margin / rule.spectra_per_point - 1);
  const Floats needed_peak = hn::Set(wide, (1 + needs.peak_over_mean) * screen_margin);
  LaneSet any = 0;
  for (int offset = rule.edge; offset < size - rule.edge; ++offset) {
    const int first = std::max(offset - 2 * half_width, 0);
    const int last = std::min(offset + 2 * half_width, size - 1);
    const Floats baseline =
        hn::Add(hn::Load(wide, before + first * lanes), hn::Load(wide, after + last * lanes));
    const Floats mean = hn::Mul(baseline, hn::Set(wide, 1.0F / (size - (last - first + 1))));
    const Floats needed_square = hn::Mul(mean, hn::MulAdd(excess, mean, hn::Add(one, one)));
    auto passes = hn::And(strong, hn::Ge(average_square, needed_square));
    offsets[offset] = 0;
    if (hn::AllFalse(wide, passes)) continue;
    Floats core = zero;
    float weight = 0;
    const int end = std::min(offset + half_width + 1, size);
    for (int point = std::max(offset - half_width, 0); point < end; ++point) {
      core = hn::MulAdd(hn::Load(wide, points + point * lanes),
                        hn::Set(wide, weights[point - offset]), core);
      weight += weights[point - offset];
    }
    passes =
        hn::And(passes, hn::Ge(core, hn::Mul(mean, hn::Mul(needed_peak, hn::Set(wide, weight)))));
    any |= offsets[offset] = lane_set(passes);
  }
  return any;
}

ChiSquares gaussian_chi_squares(const GaussianRule& rule, const float* weights, const float* points,
                                int offset, float peak, float mean) {
  const Floats one = hn::Set(wide, 1);
  Floats fit = hn::Zero(wide);
  Floats null = fit;
  for (int point = 0; point < rule.points; point += lanes) {
    const Floats seen = hn::MulSub(hn::LoadU(wide, points + point), hn::Set(wide, 1 / mean), one);
    const Floats model =
        hn::Mul(hn::LoadU(wide, weights + point - offset), hn::Set(wide, peak / mean));
    const Floats root = hn::Sqrt(hn::Max(model, hn::Zero(wide)));
    const Floats per_variance = hn::IfThenElseZero(hn::FirstN(wide, rule.points - point),
                                                   hn::Div(one, hn::Add(hn::Add(root, root), one)));
    const Floats misfit = hn::Sub(seen, model);
    fit = hn::MulAdd(hn::Mul(misfit, misfit), per_variance, fit);
    null = hn::MulAdd(hn::Mul(seen, seen), per_variance, null);
  }
  const float scale = static_cast<float>(rule.spectra_per_point) / rule.points;
  return {sum_of(fit) * scale, sum_of(null) * scale};
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(screen_gaussians);
HWY_EXPORT(gaussian_chi_squares);

LaneSet screen_gaussians(const PowerArray& power, const GaussianRule& rule, const float* weights,
                         GaussianNeeds needs, float* points, float* scratch, LaneSet* offsets) {
  return HWY_DYNAMIC_DISPATCH(screen_gaussians)(power, rule, weights, needs, points, scratch,
                                                offsets);
}

ChiSquares gaussian_chi_squares(const GaussianRule& rule, const float* weights, const float* points,
                                int offset, float peak, float mean) {
  return HWY_DYNAMIC_DISPATCH(gaussian_chi_squares)(rule, weights, points, offset, peak, mean);
}

}  // namespace multibeam::kernels::cpu
#endif
