#include "io/recordings/type_check.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <set>
#include <vector>

// Received samples are near to Gaussian and well inside their range. Under the wrong type they fill
// the range, crowd at its ends, or span more powers of two than any receiver gives.
namespace multibeam::io {
namespace {

using Number = SampleType::Number;

// Every `step`th component, from number `first`.
std::vector<float> values_of(std::string_view bytes, SampleType type, int first = 0, int step = 1) {
  type.is_complex = false;
  const std::size_t width = type.component_bytes;
  std::vector<Sample> samples(bytes.size() / width / step);
  decode_samples(type, std::as_bytes(std::span{bytes}).data() + first * width, step * width,
                 samples);
  std::vector<float> values(samples.size());
  std::ranges::transform(samples, values.begin(), [](Sample sample) { return sample.real(); });
  return values;
}

// The mean magnitude of integers, as a share of full scale: a half for random bits.
double fill_of(std::string_view bytes, const SampleType& type, int first = 0, int step = 1) {
  const std::vector<float> values = values_of(bytes, type, first, step);
  double sum = 0;
  for (const float value : values) sum += std::abs(value);
  return std::ldexp(sum / static_cast<double>(values.size()), 1 - 8 * type.component_bytes);
}

// The powers of two that nine tenths of the floats span, zeros and missing samples aside. Nothing
// if under three quarters are left.
std::optional<int> octaves_of(std::string_view bytes, const SampleType& type) {
  const std::vector<float> values = values_of(bytes, type);
  std::vector<int> exponents;
  for (const float value : values) {
    const std::uint32_t magnitude = std::bit_cast<std::uint32_t>(value) & 0x7FFFFFFFU;
    if (magnitude != 0 && magnitude != 0x7FC00000U) {
      exponents.push_back(static_cast<int>(magnitude >> 23U));
    }
  }
  if (4 * exponents.size() < 3 * values.size()) return std::nullopt;
  std::ranges::sort(exponents);
  const int lowest = exponents[exponents.size() / 20];
  const int highest = exponents[exponents.size() - 1 - exponents.size() / 20];
  constexpr int all = 255;  // small integers look like the least and the greatest floats
  return lowest == 0 || highest == all ? all : highest - lowest;
}

bool looks_like_float32(std::string_view bytes, bool big_endian) {
  const std::optional<int> octaves = octaves_of(bytes, {.big_endian = big_endian});
  return octaves >= 2 && octaves <= 16;
}

std::string_view doubt_of_floats(std::string_view bytes, const SampleType& type) {
  if (type.component_bytes == 8 && looks_like_float32(bytes, type.big_endian)) {
    return "they look like 32-bit floats";
  }
  // Doubles past a float's range become infinite or zero.
  const bool wild = octaves_of(bytes, type) > 100 ||
                    std::ranges::count_if(values_of(bytes, type), [](float value) {
                      return std::isinf(value);
                    }) > std::ssize(bytes) / type.component_bytes / 10;
  return wild ? "they look like integers, or floats of another width or byte order" : "";
}

std::string_view doubt_of_integers(std::string_view bytes, const SampleType& type) {
  constexpr double random_fill = 0.4;  // and above
  const double fill = fill_of(bytes, type);
  const bool is_signed = type.number == Number::signed_integer;
  if (fill > 0.25 && looks_like_float32(bytes, type.big_endian)) return "they look like floats";
  // A tone at full scale fills 2/π, and samples of one bit fill it all.
  if (fill > 0.7 && fill < 0.99) return is_signed ? "they look unsigned" : "they look signed";
  if (type.component_bytes > 2) return "";
  const SampleType signed_byte{Number::signed_integer, 1};
  const double low = fill_of(bytes, signed_byte, type.big_endian ? 1 : 0, 2);
  const double high = fill_of(bytes, signed_byte, type.big_endian ? 0 : 1, 2);
  if (type.component_bytes == 1) {
    const bool wide = type.is_complex && low > random_fill && high < low / 4;
    return wide && is_signed ? "they look like 16-bit integers" : "";
  }
  // Where the high bytes vary, the low ones should be random, unless bytes were scaled up.
  const std::vector<float> values = values_of(bytes, type);
  if (is_signed && high > 0.03 && low > 0 && low < 0.3 && low < 2 * high &&
      std::set(values.begin(), values.end()).size() > 256) {
    return "they look like 8-bit integers, or have the other byte order";
  }
  return "";
}

}  // namespace

void check_sample_type(const InputFile& file, std::int64_t offset, std::int64_t bytes,
                       const SampleType& type, bool user_gave_it, RecordingInfo& info) {
  constexpr std::int64_t unit = 48;  // whole samples of every type
  constexpr std::int64_t fewest_units = 64, most_units = 512;
  const std::int64_t units = std::min(bytes / unit, most_units);
  if (units < fewest_units) return;
  // A burst or a damaged stretch in one place decides nothing.
  std::string_view doubt;
  for (const int quarter : {1, 3, 2}) {
    const std::string piece =
        file.read_up_to(offset + (bytes / unit - units) / 4 * quarter * unit, units * unit);
    if (std::ssize(piece) < fewest_units * unit) return;
    doubt = type.number == Number::floating ? doubt_of_floats(piece, type)
                                            : doubt_of_integers(piece, type);
    if (doubt.empty()) return;
  }
  if (!user_gave_it) {
    refuse_file(info.path, fmt::format("its values do not fit the sample type that it states: {}; "
                                       "give the right one, or that one, with `datatype`",
                                       doubt));
  }
  info.warnings.push_back(fmt::format(
      "its values do not fit their sample type: {}; if so, give the right `datatype`", doubt));
}

SampleType retyped(const SampleType& stated, const RecordingOverrides& overrides,
                   const std::filesystem::path& path) {
  if (!overrides.datatype) return stated;
  const SampleType given = parse_sample_type(*overrides.datatype, path);
  if (given.component_bytes == stated.component_bytes && given.is_complex == stated.is_complex) {
    return given;
  }
  refuse_file(path,
              fmt::format("its header gives {} samples of {} bits; give such a `datatype`, or none",
                          stated.is_complex ? "complex" : "real", 8 * stated.component_bytes));
}

}  // namespace multibeam::io
