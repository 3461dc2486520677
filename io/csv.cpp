#include "io/csv.h"

#include <csv.h>
#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <fstream>
#include <sstream>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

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

CsvReader::CsvReader(std::filesystem::path path, const std::string& text, char separator)
    : path_{std::move(path)},
      bytes_{std::make_unique<std::stringbuf>(text)},
      parser_{std::make_unique<csv_parser>()},
      separator_{separator} {
  csv_init(parser_.get(), 0);  // not strict, so that a quotation mark within a cell is text
}

// A table too large to decode at once comes from a program, and so is plain text already.
CsvReader::CsvReader(const std::filesystem::path& path) : CsvReader{path, "", '\0'} {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > longest_typed_table_bytes && !unknown) {
    auto file = std::make_unique<std::filebuf>();
    if (file->open(path, std::ios::in | std::ios::binary) != nullptr) {
      bytes_ = std::move(file);
      return;
    }
  }
  bytes_ = std::make_unique<std::stringbuf>(read_text_file(path, longest_typed_table_bytes));
}

CsvReader::~CsvReader() { csv_free(parser_.get()); }

bool CsvReader::next(std::vector<std::string>& cells) {
  while (read_line()) {
    if (line_ == 1 && text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
    if (is_comment(trim(text_))) comment_ = text_;
    if (text_ == comment_ || trim(text_).empty()) continue;
    if (separator_ == '\0') separator_ = commonest_separator(text_);
    cells.clear();
    // A quoted cell may hold line ends.
    const std::int64_t first_line = line_;
    for (std::size_t bytes = 0; !parse_line(cells); bytes += text_.size()) {
      if (bytes < longest_row_bytes && read_line()) continue;
      line_ = first_line;
      fail("a quotation mark is never closed; close it or remove it");
    }
    if (!std::ranges::all_of(cells, &std::string::empty)) return true;
  }
  return false;
}

std::vector<std::string> CsvReader::last_comment() const {
  const std::vector<std::string_view> cells = split(comment_, separator_);
  return {cells.begin(), cells.end()};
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

bool CsvReader::read_line() {
  constexpr int end = std::ifstream::traits_type::eof();
  std::streambuf& bytes = *bytes_;
  if (bytes.sgetc() == end) return false;
  ++line_;
  text_.clear();
  for (int letter = bytes.sbumpc(); letter != end && letter != '\n'; letter = bytes.sbumpc()) {
    if (letter == '\r' && bytes.sgetc() == '\n') continue;
    if (letter == '\r') break;
    if (letter == '\0' || text_.size() >= longest_row_bytes) {
      fail("this is not a table of text; save it as CSV in UTF-8");
    }
    text_ += static_cast<char>(letter);
  }
  text_ += '\n';
  return true;
}

// Adds the cells that end on this line, and says whether the row ends there.
bool CsvReader::parse_line(std::vector<std::string>& cells) {
  struct Row {
    std::vector<std::string>* cells;
    bool ended = false;
  } row{&cells};
  const auto add_cell = [](void* cell, std::size_t size, void* to) {
    static_cast<Row*>(to)->cells->emplace_back(trim({static_cast<const char*>(cell), size}));
  };
  const auto end_row = [](int /*mark*/, void* to) { static_cast<Row*>(to)->ended = true; };
  csv_set_delim(parser_.get(), separator_);
  if (csv_parse(parser_.get(), text_.data(), text_.size(), add_cell, end_row, &row) <
      text_.size()) {
    throw std::bad_alloc{};
  }
  return row.ended;
}

}  // namespace multibeam::io
