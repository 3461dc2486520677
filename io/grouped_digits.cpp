#include "io/grouped_digits.h"

#include <algorithm>
#include <regex>

#include "io/text.h"

namespace multibeam::io {

std::optional<std::string> ungrouped(std::string_view digits, std::string_view decimal_marks) {
  constexpr std::size_t longest = 64;  // a regex recurses once for each letter
  static const std::regex spaced{"(?: |'|\u00A0|\u202F)(?=\\d{3}(?!\\d))"};
  static const std::regex grouped{
      R"([^\d.,]*[1-9]\d{0,2}([.,])((?:\d{2,3}\1)*)\d{3}((?!\1)[.,].*)?)"};
  if (digits.size() > longest) return std::nullopt;
  std::string plain = std::regex_replace(std::string{trim(digits)}, spaced, "");
  if (std::smatch parts; std::regex_match(plain, parts, grouped)) {
    const char mark = *parts[1].first;
    if (parts.length(2) > 0 || parts[3].matched) {
      std::erase(plain, mark);
    } else if (decimal_marks.find(mark) == std::string_view::npos) {
      return std::nullopt;
    }
  }
  std::ranges::replace(plain, ',', '.');
  return to_number(plain) ? std::optional{plain} : std::nullopt;
}

}  // namespace multibeam::io
