#include "io/recordings/sample_type.h"

#include <fmt/format.h>

#include <array>

#include "io/input_file.h"
#include "io/recordings/frames.h"
#include "io/text.h"

namespace multibeam::io {

bool SampleType::is_supported() const {
  if (component_bytes == 2 || component_bytes == 4 || component_bytes == 8) return true;
  return number != Number::floating && (component_bytes == 1 || component_bytes == 3);
}

SampleType parse_sample_type(std::string_view name, const std::filesystem::path& path) {
  using Number = SampleType::Number;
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
  kernels::unpack(Encoding{type}.packing(0, 8 * static_cast<std::int64_t>(stride_bytes)), stored,
                  out);
}

}  // namespace multibeam::io
