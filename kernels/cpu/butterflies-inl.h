// Short transforms of vectors of complex numbers, each lane on its own. Every loop is unrolled, so
// that the values stay in registers. Highway includes this once for each target.
#if defined(MULTIBEAM_BUTTERFLIES_INL_H) == defined(HWY_TARGET_TOGGLE)
#ifdef MULTIBEAM_BUTTERFLIES_INL_H
#undef MULTIBEAM_BUTTERFLIES_INL_H
#else
#define MULTIBEAM_BUTTERFLIES_INL_H
#endif

#include "kernels/cpu/simd-inl.h"

#define MULTIBEAM_UNROLL _Pragma("GCC unroll 16")

HWY_BEFORE_NAMESPACE();
namespace multibeam::kernels::cpu::HWY_NAMESPACE {

template <class D>
struct Complexes {
  static constexpr std::ptrdiff_t width = hn::MaxLanes(D{});
  static constexpr std::ptrdiff_t floats = 2 * width;

  hn::Vec<D> re, im;

  static HWY_INLINE Complexes all(Complex value) {
    return {hn::Set(D{}, value.real()), hn::Set(D{}, value.imag())};
  }
  static HWY_INLINE Complexes load(const float* from) {
    return {hn::Load(D{}, from), hn::Load(D{}, from + width)};
  }
  HWY_INLINE void store(float* to) const {
    hn::Store(re, D{}, to);
    hn::Store(im, D{}, to + width);
  }

  HWY_INLINE Complexes operator+(const Complexes& other) const {
    return {hn::Add(re, other.re), hn::Add(im, other.im)};
  }
  HWY_INLINE Complexes operator-(const Complexes& other) const {
    return {hn::Sub(re, other.re), hn::Sub(im, other.im)};
  }
  HWY_INLINE Complexes operator*(const Complexes& other) const {
    return {hn::NegMulAdd(im, other.im, hn::Mul(re, other.re)),
            hn::MulAdd(re, other.im, hn::Mul(im, other.re))};
  }
  [[nodiscard]] HWY_INLINE Complexes plus(float factor, const Complexes& other) const {
    const auto all = hn::Set(D{}, factor);
    return {hn::MulAdd(all, other.re, re), hn::MulAdd(all, other.im, im)};
  }
  [[nodiscard]] HWY_INLINE Complexes plus_i_times(const Complexes& other) const {
    return {hn::Sub(re, other.im), hn::Add(im, other.re)};
  }
  [[nodiscard]] HWY_INLINE Complexes minus_i_times(const Complexes& other) const {
    return {hn::Add(re, other.im), hn::Sub(im, other.re)};
  }
};

// a ± b·exp(-2πi·k / 16), for k from 0 to 7. With the cosine taken out, that is six operations.
template <class Value>
HWY_INLINE void butterfly(int k, const Value& a, const Value& b, Value& sum, Value& difference) {
  if (k % 4 == 0) {
    sum = k == 0 ? a + b : a.minus_i_times(b);
    difference = k == 0 ? a - b : a.plus_i_times(b);
    return;
  }
  constexpr std::array cosines{1.0F, 0.923879533F,  0.707106781F,  0.382683432F,
                               0.0F, -0.382683432F, -0.707106781F, -0.923879533F};
  constexpr std::array tangents{0.0F, 0.414213562F,  1.0F,  2.414213562F,
                                0.0F, -2.414213562F, -1.0F, -0.414213562F};
  const auto tangent = Value::all(tangents[k]).re;
  const Value turned =
      k == 2   ? b.minus_i_times(b)
      : k == 6 ? b.plus_i_times(b)
               : Value{hn::MulAdd(tangent, b.im, b.re), hn::NegMulAdd(tangent, b.re, b.im)};
  sum = a.plus(cosines[k], turned);
  difference = a.plus(-cosines[k], turned);
}

// The forward transform of a power of two up to 16 values, which lie `stride` apart.
template <int size, int stride = 1, class Value>
HWY_INLINE void short_fft(const Value* in, Value* out) {
  if constexpr (size == 1) {
    out[0] = in[0];
  } else {
    std::array<Value, size / 2> even;
    std::array<Value, size / 2> odd;
    short_fft<size / 2, 2 * stride>(in, even.data());
    short_fft<size / 2, 2 * stride>(in + stride, odd.data());
    MULTIBEAM_UNROLL
    for (int k = 0; k < size / 2; ++k) {
      butterfly(k * 16 / size, even[k], odd[k], out[k], out[k + size / 2]);
    }
  }
}

// The same for an odd size. Bins k and size - k share their products.
template <int size, class Value>
HWY_INLINE void odd_dft(const Value* in, const Complex* roots, Value* out) {
  out[0] = in[0];
  MULTIBEAM_UNROLL
  for (int k = 1; k <= size / 2; ++k) {
    out[0] = out[0] + (in[k] + in[size - k]);
    Value cosines = in[0];
    Value sines = Value::all(0);
    MULTIBEAM_UNROLL
    for (int n = 1; n <= size / 2; ++n) {
      cosines = cosines.plus(roots[k * n % size].real(), in[n] + in[size - n]);
      sines = sines.plus(roots[k * n % size].imag(), in[n] - in[size - n]);
    }
    out[k] = cosines.plus_i_times(sines);
    out[size - k] = cosines.minus_i_times(sines);
  }
}

// Dealing a square's values into even and odd ones, once for each bit of its side, transposes it.
template <class D, int rounds_left = hn::MaxLanes(D{}), std::size_t side>
HWY_INLINE void transpose([[maybe_unused]] std::array<hn::Vec<D>, side>& rows) {
#if HWY_TARGET != HWY_SCALAR  // which has one lane, and no way to deal
  if constexpr (rounds_left > 1) {
    std::array<hn::Vec<D>, side> dealt;
    MULTIBEAM_UNROLL
    for (std::size_t pair = 0; pair < side / 2; ++pair) {
      dealt[pair] = hn::ConcatEven(D{}, rows[2 * pair + 1], rows[2 * pair]);
      dealt[pair + side / 2] = hn::ConcatOdd(D{}, rows[2 * pair + 1], rows[2 * pair]);
    }
    transpose<D, rounds_left / 2>(dealt);
    MULTIBEAM_UNROLL
    for (std::size_t row = 0; row < side; ++row) rows[row] = dealt[row];
  }
#endif
}

}  // namespace multibeam::kernels::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
