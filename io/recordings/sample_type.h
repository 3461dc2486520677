#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <string_view>

#include "io/recording.h"

namespace multibeam::io {

inline constexpr Sample missing_sample{std::numeric_limits<float>::quiet_NaN(),
                                       std::numeric_limits<float>::quiet_NaN()};

// How one sample is stored: I then Q, or one real number.
struct SampleType {
  enum class Number : std::uint8_t { signed_integer, unsigned_integer, floating };

  Number number = Number::floating;
  int component_bytes = 4;
  bool big_endian = false;
  bool is_complex = true;

  [[nodiscard]] int bytes() const { return component_bytes * (is_complex ? 2 : 1); }
  // Integers of 1, 2, 3, 4 or 8 bytes, and floats of 4 or 8.
  [[nodiscard]] bool is_supported() const;
  bool operator==(const SampleType&) const = default;
};

// SigMF's names, such as "ci16_le" and "cu8", and the usual others: "cs16", "fc32", "complex64".
// Little-endian unless it ends in "_be". Throws an InputError about the file `path`.
SampleType parse_sample_type(std::string_view name, const std::filesystem::path& path);

// Converts samples that lie `stride_bytes` apart. Values are not scaled; unsigned integers have
// their zero in the middle of their range.
void decode_samples(const SampleType& type, const std::byte* stored, std::size_t stride_bytes,
                    std::span<Sample> out);

}  // namespace multibeam::io
