#include "io/text.h"

#include <iconv.h>

#include <algorithm>
#include <cerrno>

#include "io/error.h"
#include "io/input_file.h"

namespace multibeam::io {
namespace {

// What cannot be converted becomes '?'.
std::string to_utf8(std::string_view bytes, const char* encoding, std::size_t unit_bytes) {
  iconv_t converter = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(converter) == -1) {
    throw InputError{std::string{"this system cannot decode "} + encoding + "; save it as UTF-8"};
  }
  std::string text(3 * bytes.size(), '\0');
  char* in = const_cast<char*>(bytes.data());  // iconv only reads it
  char* out = text.data();
  std::size_t in_left = bytes.size();
  std::size_t out_left = text.size();
  while (iconv(converter, &in, &in_left, &out, &out_left) == static_cast<std::size_t>(-1) &&
         errno == EILSEQ && in_left >= unit_bytes) {
    in += unit_bytes;
    in_left -= unit_bytes;
    *out++ = '?';
    --out_left;
  }
  iconv_close(converter);
  text.resize(text.size() - out_left);
  return text;
}

// The length of the character that `text` starts with; 0 if that is not UTF-8.
std::size_t utf8_length(std::string_view text) {
  const auto byte = [&](std::size_t i) { return static_cast<unsigned char>(text[i]); };
  const unsigned lead = byte(0);
  if (lead < 0x80) return 1;
  if (lead < 0xC2 || lead > 0xF4) return 0;
  const std::size_t length = lead < 0xE0 ? 2 : lead < 0xF0 ? 3 : 4;
  if (text.size() < length) return 0;
  const unsigned lowest = lead == 0xE0 ? 0xA0 : lead == 0xF0 ? 0x90 : 0x80;
  const unsigned highest = lead == 0xED ? 0x9F : lead == 0xF4 ? 0x8F : 0xBF;
  if (byte(1) < lowest || byte(1) > highest) return 0;
  for (std::size_t i = 2; i < length; ++i) {
    if ((byte(i) & 0xC0U) != 0x80) return 0;
  }
  return length;
}

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string any_to_utf8(std::string_view bytes) {
  const bool has_two = bytes.size() >= 2;
  if (bytes.starts_with("\xFF\xFE") || (has_two && bytes[0] != 0 && bytes[1] == 0)) {
    return to_utf8(bytes, "UTF-16LE", 2);
  }
  if (bytes.starts_with("\xFE\xFF") || (has_two && bytes[0] == 0 && bytes[1] != 0)) {
    return to_utf8(bytes, "UTF-16BE", 2);
  }
  return is_utf8(bytes) ? std::string{bytes} : to_utf8(bytes, "CP1252", 1);
}

}  // namespace

std::string decode_text(std::string_view bytes) {
  constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";
  const std::string utf8 = any_to_utf8(bytes);
  std::string_view rest = utf8;
  while (rest.starts_with(byte_order_mark)) rest.remove_prefix(byte_order_mark.size());
  std::string text;
  text.reserve(rest.size());
  for (std::size_t i = 0; i < rest.size(); ++i) {
    if (rest[i] != '\r') {
      text += rest[i];
    } else if (i + 1 == rest.size() || rest[i + 1] != '\n') {
      text += '\n';
    }
  }
  return text;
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
  std::string lowered{text};
  for (char& letter : lowered) {
    if (letter >= 'A' && letter <= 'Z') letter += 'a' - 'A';
  }
  return lowered;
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
  while (!text.empty()) {
    const std::size_t length = utf8_length(text);
    const auto lead = static_cast<unsigned char>(text[0]);
    const bool control =
        lead < 0x20 || lead == 0x7F ||
        (length == 2 && lead == 0xC2 && static_cast<unsigned char>(text[1]) < 0xA0);
    safe += length == 0 || control ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return safe;
}

std::string in_quotes(std::string_view text) {
  constexpr std::size_t most_shown = 80;
  return '"' + printable(text.substr(0, most_shown)) + (text.size() > most_shown ? "...\"" : "\"");
}

}  // namespace multibeam::io
