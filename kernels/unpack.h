#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

#include "kernels/portable.h"

// From samples as a file stores them to floats. They are not scaled.
namespace multibeam::kernels {

struct Packing {
  std::int64_t first_bit = 0;
  std::int64_t stride_bits = 0;
  int component_bits = 32;  // the real part is first
  bool floating = true;
  // Its zero is in mid-range. Codes of 1 or 2 bits rise from the lowest level if so, and else fall.
  bool is_unsigned = false;
  bool big_endian = false;  // components of 4 bits then fill a byte from its top
  bool is_complex = true;
  bool conjugate = false;
  bool swap_iq = false;   // after that
  float outer_level = 0;  // the four 2-bit codes mean plus and minus 1, and plus and minus this
  float offset = 0;       // added to each integer of 8 bits
};

MULTIBEAM_SHARED float from_half(std::uint32_t bits) {
  const std::uint32_t size = bits & 0x7FFF;
  const std::uint32_t exponent_gain = size >= 0x7C00 ? 224 : 112;  // infinity and NaN stay so
  const float magnitude = size < 0x400 ? static_cast<float>(size) * 0x1p-24F
                                       : std::bit_cast<float>((size << 13) + (exponent_gain << 23));
  return bits == size ? magnitude : -magnitude;
}

template <int Bits>
MULTIBEAM_SHARED float component_at(const Packing& packing, const std::byte* stored,
                                    std::int64_t bit) {
  const auto* bytes = reinterpret_cast<const std::uint8_t*>(stored) + (bit >> 3);
  if constexpr (Bits < 8) {
    const int shift = Bits == 4 && packing.big_endian ? 4 - (bit & 7) : bit & 7;
    const int code = bytes[0] >> shift & ((1 << Bits) - 1);
    if (Bits == 4) return static_cast<float>((packing.is_unsigned ? code : code ^ 8) - 8);
    const float size = Bits == 2 && code % 3 == 0 ? packing.outer_level : 1;
    return size * (packing.is_unsigned ? 1.0F : -1.0F) * (code < Bits ? -1.0F : 1.0F);
  } else {
    using Word = std::conditional_t<Bits == 64, std::uint64_t, std::uint32_t>;
    constexpr int spare_bits = 8 * sizeof(Word) - Bits;
    Word word = 0;
    for (int byte = 0; byte < Bits / 8; ++byte) {
      word |= Word{bytes[packing.big_endian ? Bits / 8 - 1 - byte : byte]} << 8 * byte;
    }
    if (spare_bits == 0 && packing.floating) {
      return static_cast<float>(std::bit_cast<std::conditional_t<Bits == 64, double, float>>(word));
    }
    if (Bits == 16 && packing.floating) return from_half(static_cast<std::uint32_t>(word));
    if (packing.is_unsigned) word ^= Word{1} << (Bits - 1);
    const auto value =
        static_cast<float>(static_cast<std::make_signed_t<Word>>(word << spare_bits) >> spare_bits);
    return Bits == 8 ? value + packing.offset : value;
  }
}

// Sample `index`, as a Complex or a float2.
template <class Pair, int Bits>
MULTIBEAM_SHARED Pair sample_at(const Packing& packing, const std::byte* stored,
                                std::int64_t index) {
  const std::int64_t bit = packing.first_bit + index * packing.stride_bits;
  const float real = component_at<Bits>(packing, stored, bit);
  const float second = packing.is_complex ? component_at<Bits>(packing, stored, bit + Bits) : 0;
  const float imag = packing.conjugate ? -second : second;
  return packing.swap_iq ? Pair{imag, real} : Pair{real, imag};
}

// Calls visit(std::integral_constant) with the packing's component_bits.
template <class Visit>
void with_component_bits(const Packing& packing, const Visit& visit) {
  [&]<int... Bits>(std::integer_sequence<int, Bits...>) {
    ((packing.component_bits == Bits ? visit(std::integral_constant<int, Bits>{}) : void()), ...);
  }
  (std::integer_sequence<int, 1, 2, 4, 8, 16, 24, 32, 64>{});
}

// On the host.
void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out);

}  // namespace multibeam::kernels
