#include "kernels/cpu/follow_up.h"

#include <algorithm>
#include <bit>
#include <numbers>

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/follow_up.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/simd-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

// Models that share each load of the templates.
constexpr int tile = 4;

// One model's values in each frame.
struct Values {
  explicit Values(int frames)
      : channels(frames),
        phases(frames + lanes),
        weights(frames + lanes),
        real(frames + lanes),
        imag(frames + lanes) {}
  std::vector<int> channels;
  std::vector<std::uint32_t> phases;
  std::vector<float> weights, real, imag;
};

// Fills every `tile`th of `points`, as [polarization][point], with what lies along the model.
void extract(const Framing& shape, const Complex* frames, std::size_t pitch,
             const PhaseModel& model, int count, Values& values, Complex* points) {
  const Taps taps{model, shape};
  for (int frame = 0; frame < shape.frames; ++frame) {
    const Tap tap = taps.at(frame);
    values.channels[frame] = tap.channel;
    values.weights[frame] = tap.weight;
    values.phases[frame] = static_cast<std::uint32_t>(tap.phase >> 32);
  }
  for (int polarization = 0; polarization < shape.polarizations; ++polarization) {
    for (int frame = 0; frame < shape.frames; ++frame, frames += pitch) {
      values.real[frame] = frames[values.channels[frame]].real();
      values.imag[frame] = frames[values.channels[frame]].imag();
    }
    for (int frame = 0; frame < shape.frames; frame += lanes) {
      const auto [cos, sin] =
          phasor(wide, hn::LoadU(hn::RebindToUnsigned<Wide>{}, &values.phases[frame]));
      const Floats weight = hn::LoadU(wide, &values.weights[frame]);
      const Floats re = hn::Mul(weight, hn::LoadU(wide, &values.real[frame]));
      const Floats im = hn::Mul(weight, hn::LoadU(wide, &values.imag[frame]));
      hn::StoreU(hn::NegMulAdd(im, sin, hn::Mul(re, cos)), wide, &values.real[frame]);
      hn::StoreU(hn::MulAdd(re, sin, hn::Mul(im, cos)), wide, &values.imag[frame]);
    }
    // As Framing::first_frame(), without a division for each point.
    for (int frame = 0, owed = 0, point = 0; point < count; ++point, points += tile) {
      Complex sum;
      for (owed += shape.frames; owed >= count; owed -= count, ++frame) {
        sum += Complex{values.real[frame], values.imag[frame]};
      }
      *points = sum;
    }
  }
}

// One vector of templates against the tile's models. `sums` has `pitch` values for each.
HWY_INLINE void sum_powers(const float* templates, const Complex* points, int segments,
                           int polarizations, float* sums, std::size_t pitch) {
  std::array<Floats, tile> totals, real, imag;
  totals.fill(hn::Zero(wide));
  for (int polarization = 0; polarization < polarizations; ++polarization) {
    const float* phasors = templates;
    for (int segment = 0; segment < segments; ++segment) {
      real.fill(hn::Zero(wide));
      imag.fill(hn::Zero(wide));
      for (int point = 0; point < points_per_segment; ++point, phasors += 2 * templates_per_group) {
        const Floats cos = hn::LoadU(wide, phasors);
        const Floats sin = hn::LoadU(wide, phasors + templates_per_group);
#pragma GCC unroll 4
        for (int i = 0; i < tile; ++i, ++points) {
          const Floats re = hn::Set(wide, points->real());
          const Floats im = hn::Set(wide, points->imag());
          real[i] = hn::NegMulAdd(im, sin, hn::MulAdd(re, cos, real[i]));
          imag[i] = hn::MulAdd(im, cos, hn::MulAdd(re, sin, imag[i]));
        }
      }
#pragma GCC unroll 4
      for (int i = 0; i < tile; ++i) {
        totals[i] = hn::MulAdd(real[i], real[i], hn::MulAdd(imag[i], imag[i], totals[i]));
      }
    }
  }
  for (int i = 0; i < tile; ++i) hn::StoreU(totals[i], wide, sums + i * pitch);
}

// Moves each model to its best offset.
void follow_stage(const Framing& shape, const FollowStage& stage, const float* templates,
                  const Complex* frames, std::size_t pitch, std::span<Followed> all) {
  const int count = stage.points();
  const std::size_t width = std::size_t{templates_per_group} * stage.groups();
  Values values{shape.frames};
  std::vector<Complex> points(std::size_t{tile} * count * shape.polarizations);
  std::vector<float> sums(tile * width);
  for (std::size_t first = 0; first < all.size(); first += tile) {
    const auto some = all.subspan(first, std::min<std::size_t>(tile, all.size() - first));
    for (std::size_t i = 0; i < some.size(); ++i) {
      extract(shape, frames, pitch, some[i].model, count, values, &points[i]);
    }
    for (std::size_t index = 0; index < stage.offsets.size(); index += lanes) {
      const std::size_t lane = index % templates_per_group;
      sum_powers(templates + (index - lane) * 2 * count + lane, points.data(), stage.segments,
                 shape.polarizations, &sums[index], width);
    }
    for (std::size_t i = 0; i < some.size(); ++i) {
      const auto own = std::span{sums}.subspan(i * width, stage.offsets.size());
      const auto best = std::ranges::max_element(own);
      some[i].model = some[i].model + stage.offsets[best - own.begin()];
      some[i].sum = *best;
    }
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(follow_stage);

// A power of two for a pitch would put a whole model into one set of the cache.
Follower::Follower(const FollowRule& rule)
    : rule_{rule},
      fft_{{.length = rule.shape.channels()}},
      pitch_{rule.shape.channels() + buffer_alignment_bytes / sizeof(Complex)},
      frames_{pitch_ * rule.shape.frames * rule.shape.polarizations} {
  for (int sample = 0; sample < rule.shape.channels(); ++sample) {
    window_.push_back(
        static_cast<float>(0.5 - 0.5 * std::cos(std::numbers::pi * sample / rule.shape.hop)));
  }
  for (const FollowStage& stage : rule.stages)
    templates_.push_back(templates_of(rule.shape, stage));
}

void Follower::fill_frames(const float* real, const float* imag, int first_frame, int end_frame) {
  const Framing& shape = rule_.shape;
  const int samples = shape.frames * shape.hop;
  Buffer<Complex> tapered(shape.channels());
  for (int frame = first_frame; frame < end_frame; ++frame) {
    const int first = shape.first_sample(frame % shape.frames);
    const std::ptrdiff_t start = std::ptrdiff_t{frame / shape.frames} * samples + first;
    std::ranges::fill(tapered, Complex{});
    for (int i = std::max(-first, 0); i < std::min(shape.channels(), samples - first); ++i) {
      tapered[i] = {window_[i] * real[start + i], window_[i] * imag[start + i]};
    }
    fft_.run(tapered.data(), &frames_[frame * pitch_]);
  }
}

std::vector<Followed> Follower::follow(std::span<const Seed> seeds,
                                       std::size_t first_stripe) const {
  std::vector<Followed> left;
  for (std::size_t stripe = first_stripe; const Seed seed : seeds) {
    const std::size_t pass = stripe / rule_.stripes_per_pass();
    const auto bin = static_cast<int>(stripe++ % rule_.stripes_per_pass())
                     << rule_.seeds.stripe_bits;
    if (seed == 0) continue;
    left.push_back({model_of(seed, bin, rule_.pass_drifts[pass], rule_.fft_length, rule_.shape),
                    std::bit_cast<float>(static_cast<std::uint32_t>(seed >> 32))});
  }
  for (auto templates = templates_.begin(); const FollowStage& stage : rule_.stages) {
    HWY_DYNAMIC_DISPATCH(follow_stage)
    (rule_.shape, stage, templates++->data(), frames_.data(), pitch_, left);
    std::erase_if(left, [&](const Followed& each) { return !(each.sum > stage.threshold); });
  }
  return left;
}

}  // namespace multibeam::kernels::cpu
#endif
