#include "kernels/cpu/fft_loops.h"

#include "kernels/cpu/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "kernels/cpu/fft_loops.cpp"
#include <hwy/foreach_target.h>

#include "kernels/cpu/butterflies-inl.h"

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

using Stage = FftTables::Stage;

// Stages run one after another over so much, which stays in the first cache.
constexpr std::size_t near_bytes = 16 << 10;

// The first step, for one tile whose rows the caller has loaded.
template <class D, std::size_t width>
HWY_INLINE void transform_tile(const FftTables& tables, int tile,
                               const std::array<Complexes<D>, width>& rows, float* work) {
  using Value = Complexes<D>;
  std::array<Value, width> bins;
  short_fft<width>(rows.data(), bins.data());
  std::array<hn::Vec<D>, width> re;
  std::array<hn::Vec<D>, width> im;
  MULTIBEAM_UNROLL
  for (std::size_t row = 0; row < width; ++row) {
    if (row > 0) bins[row] = bins[row] * Value::load(&tables.row_twiddles[row * Value::floats]);
    re[row] = bins[row].re;
    im[row] = bins[row].im;
  }
  transpose<D>(re);
  transpose<D>(im);
  const Value twiddle = Value::load(&tables.tile_twiddles[tile * Value::floats]);
  const std::int32_t* places = &tables.places[tables.first_column(tile)];
  MULTIBEAM_UNROLL
  for (std::size_t column = 0; column < width; ++column) {
    (Value{re[column], im[column]} * twiddle).store(work + places[column] * Value::floats);
  }
}

// One stage, over `size` vectors. It calls take(number of the vector, value) with each result.
template <class D, int radix, class Take>
HWY_INLINE void join(const Stage& stage, int size, const float* work, const Take& take) {
  using Value = Complexes<D>;
  const std::ptrdiff_t span = stage.span;
  const Complex* roots = stage.roots.data();
  for (std::ptrdiff_t start = 0; start < size; start += span * radix) {
    const Complex* twiddles = stage.twiddles.data();
    for (std::ptrdiff_t at = start; at < start + span; ++at, twiddles += radix - 1) {
      std::array<Value, radix> parts;
      std::array<Value, radix> joined;
      MULTIBEAM_UNROLL
      for (int part = 0; part < radix; ++part) {
        parts[part] = Value::load(work + (at + part * span) * Value::floats);
      }
      if (at > start) {
        MULTIBEAM_UNROLL
        for (int part = 1; part < radix; ++part) {
          parts[part] = parts[part] * Value::all(twiddles[part - 1]);
        }
      }
      if constexpr (radix % 2 == 0) {
        short_fft<radix>(parts.data(), joined.data());
      } else {
        odd_dft<radix>(parts.data(), roots, joined.data());
      }
      MULTIBEAM_UNROLL
      for (int part = 0; part < radix; ++part) take(at + part * span, joined[part]);
    }
  }
}

template <class D>
HWY_NOINLINE void join_in_place(const Stage& stage, int size, float* work) {
  const auto store = [work](std::ptrdiff_t vector, const Complexes<D>& value)
                         HWY_ATTR { value.store(work + vector * Complexes<D>::floats); };
  switch (stage.radix) {
    case 2:
      return join<D, 2>(stage, size, work, store);
    case 3:
      return join<D, 3>(stage, size, work, store);
    case 4:
      return join<D, 4>(stage, size, work, store);
    case 5:
      return join<D, 5>(stage, size, work, store);
    case 7:
      return join<D, 7>(stage, size, work, store);
    default:
      return join<D, 8>(stage, size, work, store);
  }
}

// Depth first, so that each stage finds its input in the nearest cache that can hold it.
template <class D>
void run_stages(std::span<const Stage> stages, int size, float* work) {
  if (stages.empty()) return;
  if (size * sizeof(Complexes<D>) <= near_bytes) {
    for (const Stage& stage : stages) join_in_place<D>(stage, size, work);
    return;
  }
  const Stage& last = stages.back();
  const int whole = last.span * last.radix;
  for (int start = 0; start < size; start += whole) {
    float* own = work + start * Complexes<D>::floats;
    run_stages<D>(stages.first(stages.size() - 1), whole, own);
    join_in_place<D>(last, whole, own);
  }
}

// Conjugating before and after turns the forward transform into the inverse.
template <class D>
HWY_NOINLINE void transform_with(D tag, const FftTables& tables, bool inverse, const Complex* in,
                                 Complex* out, float* work) {
  using Value = Complexes<D>;
  const auto sign = hn::Set(tag, inverse ? -0.0F : 0.0F);
  const std::ptrdiff_t columns = tables.columns;
  for (int tile = 0; tile < tables.tiles; ++tile) {
    const Complex* from = in + tables.first_column(tile);
    std::array<Value, Value::width> rows;
    MULTIBEAM_UNROLL
    for (int row = 0; row < Value::width; ++row) {
      hn::LoadInterleaved2(tag, reinterpret_cast<const float*>(from + row * columns), rows[row].re,
                           rows[row].im);
      rows[row].im = hn::Xor(rows[row].im, sign);
    }
    transform_tile(tables, tile, rows, work);
  }
  run_stages<D>(tables.stages, tables.columns, work);
  for (std::ptrdiff_t vector = 0; vector < columns; ++vector) {
    const Value bins = Value::load(work + vector * Value::floats);
    hn::StoreInterleaved2(bins.re, hn::Xor(bins.im, sign), tag,
                          reinterpret_cast<float*>(out + vector * Value::width));
  }
}

void transform(const FftTables& tables, bool inverse, const Complex* in, Complex* out,
               float* work) {
  if (tables.width == lanes) return transform_with(wide, tables, inverse, in, out, work);
  if (tables.width == 1) return transform_with(single, tables, inverse, in, out, work);
  if (tables.width == 4) {
    return transform_with(hn::CappedTag<float, 4>{}, tables, inverse, in, out, work);
  }
  transform_with(hn::CappedTag<float, 8>{}, tables, inverse, in, out, work);
}

// The chirp's phase, in 32 bits, for the top row of a tile. It steps from row to row and from tile
// to tile by first and second differences, which stray by under 2^-22 turn in `exact_every` tiles.
class TilePhases {
 public:
  static constexpr int exact_every = 32;
  using Words = hn::RebindToUnsigned<Wide>;

  HWY_INLINE TilePhases(Turns factor, std::uint32_t first, std::uint32_t columns)
      : down_down_{hn::Set(Words{}, top_word(2 * chirp_phase(factor, columns)))},
        down_across_{hn::Set(Words{}, top_word(2 * factor * columns * lanes))},
        across_across_{hn::Set(Words{}, top_word(2 * chirp_phase(factor, lanes)))} {
    std::array<std::array<std::uint32_t, lanes>, 3> words;
    for (int lane = 0; lane < lanes; ++lane) {
      const Turns start = chirp_phase(factor, first + lane);
      words[0][lane] = top_word(start);
      words[1][lane] = top_word(chirp_phase(factor, first + lane + columns) - start);
      words[2][lane] = top_word(chirp_phase(factor, first + lane + lanes) - start);
    }
    phase_ = hn::LoadU(Words{}, words[0].data());
    down_ = hn::LoadU(Words{}, words[1].data());
    across_ = hn::LoadU(Words{}, words[2].data());
  }

  // Loads the next tile's rows, with the drift removed.
  HWY_INLINE void load_tile(const float* real, const float* imag, std::ptrdiff_t columns,
                            std::array<Complexes<Wide>, lanes>& rows) {
    auto phase = phase_;
    auto down = down_;
    for (Complexes<Wide>& row : rows) {
      hwy::Prefetch(real + prefetch_distance);
      hwy::Prefetch(imag + prefetch_distance);
      const auto [cos, sin] = phasor(wide, phase);
      row =
          Complexes<Wide>{hn::LoadU(wide, real), hn::LoadU(wide, imag)} * Complexes<Wide>{cos, sin};
      phase = hn::Add(phase, down);
      down = hn::Add(down, down_down_);
      real += columns;
      imag += columns;
    }
    phase_ = hn::Add(phase_, across_);
    across_ = hn::Add(across_, across_across_);
    down_ = hn::Add(down_, down_across_);
  }

 private:
  hn::Vec<Words> down_down_, down_across_, across_across_;
  hn::Vec<Words> phase_, down_, across_;
};

// The chirp is part of the first step, and the squaring part of the last stage.
void chirped_power(const FftTables& tables, const ChirpedSamples& samples, float* power,
                   float* work) {
  for (int tile = 0; tile < tables.tiles;) {
    TilePhases phases{samples.factor, samples.first + tile * lanes,
                      static_cast<std::uint32_t>(tables.columns)};
    for (const int end = std::min(tile + TilePhases::exact_every, tables.tiles); tile < end;
         ++tile) {
      const std::size_t first = samples.first + tile * lanes;
      std::array<Complexes<Wide>, lanes> rows;
      phases.load_tile(samples.real + first, samples.imag + first, tables.columns, rows);
      transform_tile(tables, tile, rows, work);
    }
  }
  run_stages<Wide>(std::span{tables.stages}.first(tables.stages.size() - 1), tables.columns, work);
  const auto square = [power](std::ptrdiff_t vector, const Complexes<Wide>& bins) HWY_ATTR {
    hn::StoreU(hn::MulAdd(bins.re, bins.re, hn::Mul(bins.im, bins.im)), wide,
               power + vector * lanes);
  };
  const Stage& last = tables.stages.back();
  if (last.radix == 4) return join<Wide, 4>(last, tables.columns, work, square);
  join<Wide, 8>(last, tables.columns, work, square);
}

FftLoops fft_loops() { return {lanes, transform, chirped_power}; }

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace multibeam::kernels::cpu {

HWY_EXPORT(fft_loops);

FftLoops best_fft_loops() { return HWY_DYNAMIC_DISPATCH(fft_loops)(); }

}  // namespace multibeam::kernels::cpu
#endif
