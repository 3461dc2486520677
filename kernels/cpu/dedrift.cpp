#include "kernels/cpu/dedrift.h"

#include <algorithm>
#include <numbers>

// clang-format off
#include "kernels/cpu/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/dedrift.cpp"
#include <hwy/foreach_target.h>
#include "kernels/cpu/simd-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

template <class D>
HWY_INLINE hn::Vec<D> places(D tag, int first, int block_channels) {
  return hn::MulAdd(hn::Iota(tag, static_cast<float>(first) + 0.5F),
                    hn::Set(tag, 1 / static_cast<float>(block_channels)), hn::Set(tag, -0.5F));
}

template <class D>
HWY_INLINE hn::Vec<D> sigmas(D tag, const float* power, const NoiseLine& line, hn::Vec<D> place) {
  const auto excess = hn::Sub(hn::LoadU(tag, power), hn::Set(tag, line.level));
  return hn::Mul(hn::NegMulAdd(hn::Set(tag, line.rise), place, excess),
                 hn::Set(tag, line.per_sigma));
}

// Adds the pixels from `begin` to `end`, a whole number of vectors. Their neighbours lie `next` on.
template <class D>
HWY_INLINE void add_pixels(D tag, const float* power, int begin, int end, int next,
                           int block_channels, const NoiseLine line, float limit, NoiseSums& sums) {
  hn::Vec<D> count = hn::Zero(tag);
  auto u = count, uu = count, r = count, ur = count, rr = count, rrr = count, r_next = count,
       largest = count;
  for (int at = begin; at < end; at += static_cast<int>(hn::Lanes(tag))) {
    const auto place = places(tag, at, block_channels);
    const auto any = sigmas(tag, power + at, line, place);
    const auto neighbour = sigmas(tag, power + at + next, line, place);
    const auto within = hn::Le(hn::Abs(any), hn::Set(tag, limit));
    const auto value = hn::IfThenElseZero(within, any);
    const auto kept_place = hn::IfThenElseZero(within, place);
    const auto square = hn::Mul(value, value);
    count = hn::Add(count, hn::IfThenElseZero(within, hn::Set(tag, 1)));
    u = hn::Add(u, kept_place);
    uu = hn::MulAdd(kept_place, kept_place, uu);
    r = hn::Add(r, value);
    ur = hn::MulAdd(place, value, ur);
    rr = hn::Add(rr, square);
    rrr = hn::MulAdd(square, value, rrr);
    r_next = hn::MulAdd(
        value, hn::IfThenElseZero(hn::Le(hn::Abs(neighbour), hn::Set(tag, limit)), neighbour),
        r_next);
    largest = hn::Max(largest, hn::Abs(value));
  }
  const auto total = [&](hn::Vec<D> values)
                         HWY_ATTR { return hn::GetLane(hn::SumOfLanes(tag, values)); };
  sums = {sums.count + total(count),
          sums.u + total(u),
          sums.uu + total(uu),
          sums.r + total(r),
          sums.ur + total(ur),
          sums.rr + total(rr),
          sums.rrr + total(rrr),
          sums.r_next + total(r_next),
          std::max(sums.largest, hn::GetLane(hn::MaxOfLanes(tag, largest)))};
}

// The last pixel's neighbour is the first.
NoiseSums sum_within(const float* power, int count, const NoiseLine& line, float limit) {
  NoiseSums sums;
  const int whole = (count - 1) / lanes * lanes;
  add_pixels(wide, power, 0, whole, 1, count, line, limit, sums);
  add_pixels(single, power, whole, count - 1, 1, count, line, limit, sums);
  add_pixels(single, power, count - 1, count, 1 - count, count, line, limit, sums);
  return sums;
}

void write_sigmas(const float* power, int count, const NoiseLine line, int first,
                  int block_channels, float* to) {
  for_each_vector(0, count, [&](auto tag, int at) HWY_ATTR {
    const auto value = sigmas(tag, power + at, line, places(tag, first + at, block_channels));
    hn::StoreU(hn::IfThenElseZero(hn::Le(hn::Abs(value), hn::Set(tag, FLT_MAX)), value), tag,
               to + at);
  });
}

HWY_INLINE void add_pairs(float* row, int pairs) {
  int at = 0;
  for (; at + lanes <= pairs; at += lanes) {
    Floats even;
    Floats odd;
    hn::LoadInterleaved2(wide, row + 2 * at, even, odd);
    hn::StoreU(hn::Add(even, odd), wide, row + at);
  }
  for (; at < pairs; ++at) row[at] = row[2 * at] + row[2 * at + 1];
}

void write_cells(float* groups, int channels, const CellFilter filter, int cell_count,
                 float* cells) {
  for (int halved = 1; halved <= filter.halvings; ++halved) add_pairs(groups, channels >> halved);
  const int count = filter.taps == 0 ? cell_count / 2 : cell_count;
  const Floats gain = hn::Set(wide, filter.gain);
  const Floats pair_gain = hn::Set(wide, filter.gain / std::numbers::sqrt2_v<float>);
  for (int at = 0; at < count; at += lanes) {
    const Floats first = hn::LoadU(wide, groups + at);
    Floats sum = hn::Add(first, hn::LoadU(wide, groups + at + 1));
    if (filter.taps == 0) {
      hn::StoreInterleaved2(hn::Mul(first, gain), hn::Mul(sum, pair_gain), wide, cells + 2 * at);
      continue;
    }
    for (int tap = 2; tap < filter.taps; ++tap) {
      sum = hn::Add(sum, hn::LoadU(wide, groups + at + tap));
    }
    hn::StoreU(hn::Mul(sum, gain), wide, cells + at);
  }
}

// As many sums at once as the registers hold, so that each term costs one load for each vector.
constexpr int vectors = 8;
constexpr int run_cells = vectors * lanes;
using Run = std::array<Floats, vectors>;

HWY_INLINE Run add_terms(const SumStage& stage, int sum, const float* from, int stride) {
  Run run;
  HWY_UNROLL(8) for (Floats& each : run) each = hn::Zero(wide);
  const Term* end = stage.terms.data() + stage.first_term[sum + 1];
  for (const Term* term = stage.terms.data() + stage.first_term[sum]; term < end; ++term) {
    const float* cells = from + std::ptrdiff_t{term->row} * stride + term->offset;
    HWY_UNROLL(8) for (int at = 0; at < vectors; ++at) {
      run[at] = hn::Add(run[at], hn::LoadU(wide, cells + at * lanes));
    }
  }
  return run;
}

HWY_INLINE void store(const Run& run, float* to) {
  HWY_UNROLL(8) for (int at = 0; at < vectors; ++at) hn::StoreU(run[at], wide, to + at * lanes);
}

void write_sums(const SumStage& stage, const float* from, int from_stride, int cells, float* to,
                int to_stride) {
  for (int sum = 0; sum < stage.sums(); ++sum, to += to_stride) {
    for (int cell = 0; cell < cells; cell += run_cells) {
      store(add_terms(stage, sum, from + cell, from_stride), to + cell);
    }
  }
}

TrackPeak best_of_bin(const SumStage& stage, const float* from, int stride, float least_sigmas) {
  TrackPeak best;
  float to_beat = least_sigmas;
  for (int slope = 0; slope < stage.sums(); ++slope) {
    for (int cell = 0; cell < cells_per_bin; cell += run_cells) {
      const Run run = add_terms(stage, slope, from + cell, stride);
      Floats highest = run[0];
      HWY_UNROLL(8) for (const Floats& each : run) highest = hn::Max(highest, each);
      if (hn::AllFalse(wide, hn::Gt(highest, hn::Set(wide, to_beat)))) continue;
      std::array<float, run_cells> values;
      store(run, values.data());
      const auto peak = std::ranges::max_element(values);
      to_beat = *peak;
      best = {to_beat, slope, cell + static_cast<int>(peak - values.begin())};
    }
  }
  return best;
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {
namespace {

HWY_EXPORT(sum_within);
HWY_EXPORT(write_sigmas);
HWY_EXPORT(write_cells);
HWY_EXPORT(write_sums);
HWY_EXPORT(best_of_bin);

int size_of(std::span<const float> values) { return static_cast<int>(values.size()); }

}  // namespace

NoiseLine measure_noise(std::span<const float> power) {
  return fit_noise_line([&](const NoiseLine& line, float limit) {
    return HWY_DYNAMIC_DISPATCH(sum_within)(power.data(), size_of(power), line, limit);
  });
}

void to_sigmas(std::span<const float> power, const NoiseLine& line, int first, int block_channels,
               float* sigmas) {
  HWY_DYNAMIC_DISPATCH(write_sigmas)
  (power.data(), size_of(power), line, first, block_channels, sigmas);
}

void filter_cells(std::span<float> sigmas, const CellFilter& filter, std::span<float> cells) {
  HWY_DYNAMIC_DISPATCH(write_cells)
  (sigmas.data(), size_of(sigmas), filter, size_of(cells), cells.data());
}

void sum_stage(const SumStage& stage, const float* from, int from_stride, int cells, float* to,
               int to_stride) {
  HWY_DYNAMIC_DISPATCH(write_sums)(stage, from, from_stride, cells, to, to_stride);
}

void peak_stage(const SumStage& stage, const float* from, int from_stride, int first_cell,
                float least_sigmas, std::span<TrackPeak> peaks) {
  int cell = 0;
  for (TrackPeak& peak : peaks) {
    peak = HWY_DYNAMIC_DISPATCH(best_of_bin)(stage, from + cell, from_stride, least_sigmas);
    peak.cell += first_cell + cell;
    cell += cells_per_bin;
  }
}

}  // namespace multibeam::kernels::cpu
#endif
