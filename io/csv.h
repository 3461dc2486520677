#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <streambuf>
#include <string>
#include <string_view>
#include <vector>

namespace multibeam::io {

inline constexpr std::size_t longest_typed_table_bytes = 16 << 20;

using Words = std::initializer_list<std::string_view>;

// The first word of a heading that is among these, in lower case.
std::optional<std::string> word_among(std::string_view heading, Words wanted);

// Reads a table as programs and spreadsheets save it: with commas, semicolons or tabs, quotes, a
// byte-order mark and any line ends. Empty rows and rows that start with # are skipped.
class CsvReader {
 public:
  // Whether these cells can only be of the table, as its headings are.
  using IsTableRow = std::function<bool(const CsvReader&, const std::vector<std::string>& cells)>;

  // The separator is the one that gives such a row. A title may hold any of them.
  CsvReader(std::filesystem::path path, const IsTableRow& is_table_row);

  // The next row's cells, trimmed. False at the end.
  bool next(std::vector<std::string>& cells);

  // The cells of the last # row so far. NumPy writes a table's headings as one.
  [[nodiscard]] std::vector<std::string> last_comment() const;

  [[nodiscard]] char separator() const { return separator_; }
  // Whether a quoted cell took the last row over several lines.
  [[nodiscard]] bool spans_lines() const { return line_ > first_line_; }

  // Takes grouped digits and decimal commas. "1,420" is decimal where commas do not separate cells.
  [[nodiscard]] std::optional<double> number(std::string_view cell) const;

  // Throws InputError: "FILE:LINE: problem".
  [[noreturn]] void fail(std::string_view problem) const;
  [[nodiscard]] std::string message(std::string_view problem) const;

 private:
  void restart(char separator);
  bool read_line();
  bool parse_line(std::vector<std::string>& cells);

  std::filesystem::path path_;
  std::unique_ptr<std::streambuf> bytes_;
  std::string text_;
  std::optional<std::string> open_cell_;  // a quoted one, which goes on in the next line
  std::string comment_;
  std::int64_t first_line_ = 0;  // of the last row
  std::int64_t line_ = 0;
  char separator_ = ',';
};

}  // namespace multibeam::io
