#include "io/spectra/pixels.h"

#include <array>
#include <cstring>

namespace multibeam::io {
namespace {

template <class Stored>
void decode_whole(const std::byte* stored, std::int64_t first, std::span<float> out) {
  stored += first * sizeof(Stored);
  for (std::size_t i = 0; i < out.size(); ++i) {
    Stored value;
    std::memcpy(&value, stored + i * sizeof value, sizeof value);
    out[i] = static_cast<float>(value);
  }
}

template <unsigned Bits>
void decode_packed(const std::byte* stored, std::int64_t first, std::span<float> out) {
  for (std::size_t i = 0; i < out.size(); ++i) {
    const std::size_t bit = (first + i) * Bits;
    const auto byte = std::to_integer<unsigned>(stored[bit / 8]);
    out[i] = static_cast<float>(byte >> (bit % 8) & ((1U << Bits) - 1));
  }
}

struct Decoder {
  int bits;
  void (*decode)(const std::byte*, std::int64_t, std::span<float>);
};

// In the order of PixelType.
constexpr auto decoders = std::to_array<Decoder>({{1, decode_packed<1>},
                                                  {2, decode_packed<2>},
                                                  {4, decode_packed<4>},
                                                  {8, decode_whole<std::uint8_t>},
                                                  {8, decode_whole<std::int8_t>},
                                                  {16, decode_whole<std::uint16_t>},
                                                  {16, decode_whole<std::int16_t>},
                                                  {32, decode_whole<std::uint32_t>},
                                                  {32, decode_whole<std::int32_t>},
                                                  {32, decode_whole<float>},
                                                  {64, decode_whole<double>}});

}  // namespace

int bits_of(PixelType type) { return decoders.at(static_cast<std::size_t>(type)).bits; }

void decode_pixels(PixelType type, const std::byte* stored, std::int64_t first,
                   std::span<float> out) {
  decoders.at(static_cast<std::size_t>(type)).decode(stored, first, out);
}

}  // namespace multibeam::io
