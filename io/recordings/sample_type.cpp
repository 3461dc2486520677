#include "io/recordings/sample_type.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <type_traits>

#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

static_assert(std::endian::native == std::endian::little);

using Number = SampleType::Number;

// One component of `Bytes` bytes, which fill the top of a `Stored`.
template <class Stored, std::size_t Bytes, bool BigEndian>
float load(const std::byte* at) {
  constexpr std::size_t padding = sizeof(Stored) - Bytes;
  Stored value;
  if constexpr (padding == 0 && !BigEndian) {
    std::memcpy(&value, at, Bytes);
  } else {
    using Bits = std::conditional_t<sizeof(Stored) == 8, std::uint64_t, std::uint32_t>;
    Bits bits = 0;
    for (std::size_t i = 0; i < Bytes; ++i) {
      bits |= static_cast<Bits>(at[BigEndian ? Bytes - 1 - i : i]) << 8 * (padding + i);
    }
    std::memcpy(&value, &bits, sizeof value);
  }
  constexpr float scale = 1.0F / (1U << 8 * padding);
  if constexpr (std::is_unsigned_v<Stored>) {
    constexpr Stored middle = Stored{1} << (8 * sizeof(Stored) - 1);
    return scale * static_cast<float>(static_cast<std::make_signed_t<Stored>>(value ^ middle));
  } else {
    return scale * static_cast<float>(value);
  }
}

template <class Stored, std::size_t Bytes, bool BigEndian>
void decode(bool is_complex, const std::byte* __restrict stored, std::size_t stride_bytes,
            float* __restrict out, std::size_t count) {
  constexpr auto component = load<Stored, Bytes, BigEndian>;
  if (is_complex && stride_bytes == 2 * Bytes) {  // the common case, and one that vectorises
    for (std::size_t i = 0; i < 2 * count; ++i) out[i] = component(stored + i * Bytes);
    return;
  }
  for (std::size_t i = 0; i < count; ++i, stored += stride_bytes) {
    out[2 * i] = component(stored);
    out[2 * i + 1] = is_complex ? component(stored + Bytes) : 0;
  }
}

using Decoder = void (*)(bool, const std::byte*, std::size_t, float*, std::size_t);

template <class Stored, std::size_t Bytes = sizeof(Stored)>
Decoder in_byte_order(const SampleType& type) {
  return type.big_endian ? decode<Stored, Bytes, true> : decode<Stored, Bytes, false>;
}

template <class Signed, std::size_t Bytes = sizeof(Signed)>
Decoder with_sign(const SampleType& type) {
  return type.number == Number::signed_integer
             ? in_byte_order<Signed, Bytes>(type)
             : in_byte_order<std::make_unsigned_t<Signed>, Bytes>(type);
}

Decoder decoder_for(const SampleType& type) {
  const bool floating = type.number == Number::floating;
  if (type.component_bytes == 4)
    return floating ? in_byte_order<float>(type) : with_sign<std::int32_t>(type);
  if (type.component_bytes == 8)
    return floating ? in_byte_order<double>(type) : with_sign<std::int64_t>(type);
  if (floating) return nullptr;
  if (type.component_bytes == 1) return with_sign<std::int8_t>(type);
  if (type.component_bytes == 2) return with_sign<std::int16_t>(type);
  return type.component_bytes == 3 ? with_sign<std::int32_t, 3>(type) : nullptr;
}

}  // namespace

bool SampleType::is_supported() const { return decoder_for(*this) != nullptr; }

SampleType parse_sample_type(std::string_view name, const std::filesystem::path& path) {
  constexpr std::array<std::pair<std::string_view, std::string_view>, 7> synonyms{
      {{"complex64", "cf32"},
       {"complex128", "cf64"},
       {"cfile", "cf32"},
       {"fc32", "cf32"},
       {"fc64", "cf64"},
       {"sc16", "ci16"},
       {"sc8", "ci8"}}};
  const std::string lowered = lower_case(trim(name));
  std::string_view text = lowered;
  SampleType type{.big_endian = text.ends_with("_be")};
  if (type.big_endian || text.ends_with("_le")) text.remove_suffix(3);
  for (const auto& [synonym, meaning] : synonyms) {
    if (text == synonym) text = meaning;
  }
  if (text.size() >= 3 && text.find_first_of("cr") == 0 && text.find_first_of("fisu") == 1) {
    const std::int64_t bits = to_integer(text.substr(2)).value_or(0);
    type.is_complex = text[0] == 'c';
    if (text[1] != 'f')
      type.number = text[1] == 'u' ? Number::unsigned_integer : Number::signed_integer;
    type.component_bytes = bits % 8 == 0 && bits > 0 && bits <= 64 ? static_cast<int>(bits / 8) : 0;
    if (type.is_supported()) return type;
  }
  refuse_file(path, fmt::format("{} is not a sample type; give a `datatype` such as cu8, ci8, "
                                "ci16_le, cf32_le or ri16_be",
                                in_quotes(name)));
}

void decode_samples(const SampleType& type, const std::byte* stored, std::size_t stride_bytes,
                    std::span<Sample> out) {
  decoder_for(type)(type.is_complex, stored, stride_bytes, reinterpret_cast<float*>(out.data()),
                    out.size());
}

}  // namespace multibeam::io
