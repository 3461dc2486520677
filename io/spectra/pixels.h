#pragma once

#include <cstddef>
#include <cstdint>
#include <span>

namespace multibeam::io {

// How one pixel of a filterbank is stored. It is little-endian, and pixels of under 8 bits fill a
// byte from its low bits up.
enum class PixelType : std::uint8_t { u1, u2, u4, u8, i8, u16, i16, u32, i32, f32, f64 };

int bits_of(PixelType type);

// Converts out.size() pixels, from the one at index `first` of `stored` on.
void decode_pixels(PixelType type, const std::byte* stored, std::int64_t first,
                   std::span<float> out);

}  // namespace multibeam::io
