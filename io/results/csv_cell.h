#pragma once

#include <string>
#include <string_view>

// Users' text in a CSV file.
namespace multibeam::io {

// A spreadsheet would run such a name, unless it has an apostrophe in front.
inline bool looks_like_formula(std::string_view name) {
  const std::size_t first = name.find_first_not_of('\'');
  return first != std::string_view::npos && name.find_first_of("=+-@") == first;
}

inline std::string csv_cell(std::string_view text) {
  std::string cell = looks_like_formula(text) ? "'" : "";
  for (const char letter : text) cell.append(letter == '"' ? 2 : 1, letter);
  return text.find_first_of(",;\t\r\n\"") == std::string_view::npos ? cell : '"' + cell + '"';
}

}  // namespace multibeam::io
