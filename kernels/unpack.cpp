#include "kernels/unpack.h"

#include <tuple>

namespace multibeam::kernels {
namespace {

template <int Bits>
[[gnu::always_inline]] inline void unpack_each(const Packing packing,
                                               const std::byte* __restrict stored,
                                               std::span<Complex> out) {
  for (std::int64_t at = 0; at < std::ssize(out); ++at) {
    out[at] = sample_at<Complex, Bits>(packing, stored, at);
  }
}

// The usual packings, of one or two polarisations. With all of one known, the loop runs in vectors.
template <int Bits, int Streams>
bool unpack_if_plain(const Packing& packing, const std::byte* stored, std::span<Complex> out) {
  constexpr Packing plain{
      .stride_bits = 2L * Bits * Streams, .component_bits = Bits, .floating = Bits == 32};
  const auto traits = [](const Packing& each) {
    return std::tuple{each.stride_bits, each.component_bits, each.floating,
                      each.is_unsigned, each.big_endian,     each.is_complex,
                      each.conjugate,   each.swap_iq,        each.offset};
  };
  if (traits(packing) != traits(plain)) return false;
  unpack_each<Bits>(plain, stored + packing.first_bit / 8, out);
  return true;
}

}  // namespace

void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out) {
  for (const auto plain : {unpack_if_plain<8, 1>, unpack_if_plain<8, 2>, unpack_if_plain<16, 1>,
                           unpack_if_plain<32, 1>}) {
    if (plain(packing, stored, out)) return;
  }
  with_component_bits(packing,
                      [&]<class Bits>(Bits) { unpack_each<Bits::value>(packing, stored, out); });
}

}  // namespace multibeam::kernels
