#pragma once

#include <cstddef>
#include <span>

// Bitshuffle's rearrangement. Plane 8b + k holds bit k of byte b of every element, and element i is
// bit i % 8 of the plane's byte i / 8.
namespace multibeam::io {

// Both work in place, on a multiple of 8 elements whose size is a power of two. `scratch` is as
// large as `bytes`.
void to_bit_planes(std::span<std::byte> bytes, std::size_t element_bytes, std::byte* scratch);
void from_bit_planes(std::span<std::byte> bytes, std::size_t element_bytes, std::byte* scratch);

}  // namespace multibeam::io
