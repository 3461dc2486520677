#include "kernels/cpu/beam_sum.h"

#include <algorithm>
#include <vector>

#include "kernels/cpu/buffer.h"

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/beam_sum.cpp"
#include <hwy/foreach_target.h>
#include "kernels/cpu/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

void make_weights(const Steer* steers, std::span<const Complex> gains, float offset_hz,
                  Complex* weights) {
  for_each_vector(0, static_cast<int>(gains.size()), [&](auto tag, int at) HWY_ATTR {
    hn::Vec<decltype(tag)> turns, delay_s, real, imag;
    hn::LoadInterleaved2(tag, &steers[at].turns, turns, delay_s);
    hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(&gains[at]), real, imag);
    turns = hn::MulAdd(delay_s, hn::Set(tag, offset_hz), turns);
    const auto half =
        hn::ConvertTo(hn::RebindToSigned<decltype(tag)>{},
                      hn::Mul(hn::Sub(turns, hn::Round(turns)), hn::Set(tag, 0x1p31F)));
    const auto [cos, sin] =
        phasor(tag, hn::BitCast(hn::RebindToUnsigned<decltype(tag)>{}, hn::Add(half, half)));
    hn::StoreInterleaved2(hn::MulAdd(imag, sin, hn::Mul(real, cos)),
                          hn::NegMulAdd(real, sin, hn::Mul(imag, cos)), tag,
                          reinterpret_cast<float*>(weights + at));
  });
}

// The weights' real and imaginary parts each get sums of their own, so samples need no shuffling.
void sum_tile(const Complex* tile, std::span<const Complex> weights, Complex* out) {
  constexpr int vectors = 4;
  std::array<float, 2 * beam_tile_samples> by_real, by_imag;
  for (int first = 0; first < 2 * beam_tile_samples; first += vectors * lanes) {
    std::array<Floats, vectors> reals, imags;
    reals.fill(hn::Zero(wide));
    imags.fill(hn::Zero(wide));
    const float* parts = reinterpret_cast<const float*>(tile) + first;
    for (const Complex weight : weights) {
#pragma GCC unroll 4
      for (int at = 0; at < vectors; ++at) {
        const Floats values = hn::LoadU(wide, parts + at * lanes);
        reals[at] = hn::MulAdd(values, hn::Set(wide, weight.real()), reals[at]);
        imags[at] = hn::MulAdd(values, hn::Set(wide, weight.imag()), imags[at]);
      }
      parts += 2 * beam_tile_samples;
    }
    for (int at = 0; at < vectors; ++at) {
      hn::StoreU(reals[at], wide, &by_real[first + at * lanes]);
      hn::StoreU(imags[at], wide, &by_imag[first + at * lanes]);
    }
  }
  for (int at = 0; at < beam_tile_samples; ++at) {
    out[at] = {by_real[2 * at] - by_imag[2 * at + 1], by_real[2 * at + 1] + by_imag[2 * at]};
  }
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {
namespace {

HWY_EXPORT(make_weights);
HWY_EXPORT(sum_tile);

}  // namespace

void form_beams(const BeamSum& sum) {
  const std::size_t antennas = sum.gains.size();
  Buffer<Complex> tile{antennas * beam_tile_samples};
  std::vector<Complex> weights(antennas);
  std::array<Complex, beam_tile_samples> beam_tile;
  for (std::size_t subband = 0; subband < sum.offsets_hz.size(); ++subband) {
    for (std::int64_t first = 0; first < sum.samples; first += beam_tile_samples) {
      const std::int64_t count = std::min<std::int64_t>(beam_tile_samples, sum.samples - first);
      for (std::size_t antenna = 0; antenna < antennas; ++antenna) {
        std::copy_n(sum.antennas + (subband * antennas + antenna) * sum.antenna_stride + first,
                    count, &tile[antenna * beam_tile_samples]);
      }
      for (int beam = 0; beam < sum.beams(); ++beam) {
        Complex* const out = sum.outputs[beam * sum.offsets_hz.size() + subband];
        if (out == nullptr) continue;
        const Steer* steers =
            &sum.steers[(first / beam_tile_samples * sum.beams() + beam) * antennas];
        HWY_DYNAMIC_DISPATCH(make_weights)
        (steers, sum.gains, sum.offsets_hz[subband], weights.data());
        HWY_DYNAMIC_DISPATCH(sum_tile)(tile.data(), weights, beam_tile.data());
        std::copy_n(beam_tile.begin(), count, out + first);
      }
    }
  }
}

}  // namespace multibeam::kernels::cpu
#endif
