#include "kernels/unpack.h"

namespace multibeam::kernels {
namespace {

// The flags that are set here are known to the compiler, which leaves the loop no branch.
template <int Bits, bool BigEndian, bool Floating>
void unpack_as(Packing packing, const std::byte* stored, std::span<Complex> out) {
  packing.big_endian = BigEndian;
  packing.floating = Floating;
  for (std::int64_t at = 0; at < std::ssize(out); ++at) {
    out[at] = sample_at<Complex, Bits>(packing, stored, at);
  }
}

}  // namespace

void unpack(const Packing& packing, const std::byte* stored, std::span<Complex> out) {
  with_component_bits(packing, [&]<class Bits>(Bits) {
    constexpr int bits = Bits::value;
    if (bits >= 32 && packing.floating) {
      (packing.big_endian ? unpack_as<bits, true, true>
                          : unpack_as<bits, false, true>)(packing, stored, out);
    } else {
      (packing.big_endian ? unpack_as<bits, true, false>
                          : unpack_as<bits, false, false>)(packing, stored, out);
    }
  });
}

}  // namespace multibeam::kernels
