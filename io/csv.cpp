#include "io/csv.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::size_t most_decoded_bytes = 16 << 20;
constexpr std::size_t longest_row_bytes = 1 << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

char commonest_separator(std::string_view row) {
  char best = '\0';
  std::ptrdiff_t most = 0;
  for (const char separator : {'\t', ';', ','}) {
    const std::ptrdiff_t count = std::ranges::count(row, separator);
    if (count > most) {
      best = separator;
      most = count;
    }
  }
  return best;
}

// A spreadsheet writes its errors with a # too, and such a row must not vanish.
bool is_comment(std::string_view row) {
  const auto starts = [&](std::string_view error) { return row.starts_with(error); };
  constexpr std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return row.starts_with('#') && std::ranges::none_of(errors, starts);
}

}  // namespace

// A table too large to decode at once comes from a program, and so is plain text already.
CsvReader::CsvReader(const std::filesystem::path& path) : path_{path} {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > most_decoded_bytes && !unknown) {
    auto file = std::make_unique<std::filebuf>();
    if (file->open(path, std::ios::in | std::ios::binary) != nullptr) bytes_ = std::move(file);
  }
  if (!bytes_) bytes_ = std::make_unique<std::stringbuf>(read_text_file(path, most_decoded_bytes));
}

bool CsvReader::next(std::vector<std::string>& cells) {
  while (read_row_text()) {
    if (line_ == 1 && text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
    if (is_comment(trim(text_))) {
      comment_ = text_;
      continue;
    }
    if (separator_ == '\0') separator_ = commonest_separator(text_);
    split(text_, cells);
    if (!std::ranges::all_of(cells, &std::string::empty)) return true;
  }
  return false;
}

std::vector<std::string> CsvReader::last_comment() const {
  std::vector<std::string> cells;
  split(comment_, cells);
  return cells;
}

std::optional<double> CsvReader::number(std::string_view cell) const {
  const std::size_t comma = cell.find(',');
  if (comma == std::string_view::npos || separator_ == ',') return to_number(cell);
  return to_number(std::string{cell}.replace(comma, 1, "."));
}

void CsvReader::fail(std::string_view problem) const { throw InputError{message(problem)}; }

std::string CsvReader::message(std::string_view problem) const {
  return fmt::format("{}:{}: {}", path_.string(), line_, printable(problem));
}

// A row ends at a line end that is not within a quoted cell.
bool CsvReader::read_row_text() {
  constexpr int end = std::ifstream::traits_type::eof();
  std::streambuf& bytes = *bytes_;
  if (bytes.sgetc() == end) return false;
  ++line_;
  text_.clear();
  bool quoted = false;
  for (int letter = bytes.sbumpc(); letter != end; letter = bytes.sbumpc()) {
    if (letter == '\r' && bytes.sgetc() == '\n') continue;
    const bool line_end = letter == '\n' || letter == '\r';
    if (line_end && !quoted) return true;
    if (letter == '\0' || text_.size() >= longest_row_bytes) {
      fail("this is not a table of text; save it as CSV in UTF-8");
    }
    if (letter == '"' && !text_.starts_with('#')) quoted = !quoted;
    line_ += line_end ? 1 : 0;
    text_ += static_cast<char>(letter);
  }
  if (quoted) fail("a quotation mark is never closed; close it or remove it");
  return true;
}

void CsvReader::split(const std::string& row, std::vector<std::string>& cells) const {
  cells.assign(1, "");
  bool quoted = false;
  for (std::size_t at = 0; at < row.size(); ++at) {
    const char letter = row[at];
    if (letter == '"' && quoted && row[at + 1] == '"') {
      cells.back() += row[++at];
    } else if (letter == '"') {
      quoted = !quoted;
    } else if (letter == separator_ && !quoted) {
      cells.emplace_back();
    } else {
      cells.back() += letter;
    }
  }
  for (std::string& cell : cells) {
    if (const std::string_view core = trim(cell); core.size() < cell.size())
      cell = std::string{core};
  }
}

}  // namespace multibeam::io
