#include "io/text.h"

#include <unicode/ucnv.h>
#include <unicode/unistr.h>
#include <unicode/utf8.h>

#include <algorithm>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>

#include "io/input_file.h"

namespace multibeam::io {

std::string decode_text(std::string_view bytes, const char* encoding) {
  const auto size = static_cast<std::int32_t>(bytes.size());
  UErrorCode status = U_ZERO_ERROR;
  const char* const start = bytes.data();
  const char* const marked = ucnv_detectUnicodeSignature(start, size, nullptr, &status);
  std::string text;
  icu::UnicodeString{start, size, marked != nullptr ? marked : encoding}.toUTF8String(text);

  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  std::string_view rest = text;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  std::string lines = boost::replace_all_copy(std::string{rest}, "\r\n", "\n");
  std::ranges::replace(lines, '\r', '\n');
  return lines;
}

std::string read_text_file(const std::filesystem::path& path, std::size_t most_bytes) {
  return decode_text(read_whole_file(path, most_bytes));
}

std::string_view trim(std::string_view text) {
  constexpr std::string_view spaces = " \t\r\n\v\f";
  constexpr std::string_view no_break_space = "\xC2\xA0";
  for (std::size_t before = 0; before != text.size();) {
    before = text.size();
    text.remove_prefix(std::min(text.find_first_not_of(spaces), text.size()));
    text = text.substr(0, text.find_last_not_of(spaces) + 1);
    if (text.starts_with(no_break_space)) text.remove_prefix(no_break_space.size());
    if (text.ends_with(no_break_space)) text.remove_suffix(no_break_space.size());
  }
  return text;
}

std::string lower_case(std::string_view text) {
  return boost::to_lower_copy(std::string{text}, std::locale::classic());
}

std::vector<std::string_view> split(std::string_view text, char separator) {
  std::vector<std::string_view> parts;
  for (;;) {
    const std::size_t end = text.find(separator);
    parts.push_back(trim(text.substr(0, end)));
    if (end == std::string_view::npos) return parts;
    text.remove_prefix(end + 1);
  }
}

std::string printable(std::string_view text) {
  std::string safe;
  const auto* const bytes = reinterpret_cast<const std::uint8_t*>(text.data());
  for (std::size_t at = 0; at < text.size();) {
    const std::size_t start = at;
    UChar32 letter = 0;                       // negative if it is not UTF-8
    U8_NEXT(bytes, at, text.size(), letter);  // NOLINT(bugprone-*)
    const bool control = letter < 0x20 || (letter >= 0x7F && letter < 0xA0);
    safe += control ? "?" : text.substr(start, at - start);
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t most_shown = 80;
  return '"' + printable(text.substr(0, most_shown)) + (text.size() > most_shown ? "...\"" : "\"");
}

}  // namespace multibeam::io
