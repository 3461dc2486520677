#include "io/csv.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/replace.hpp>
#include <cctype>
#include <fstream>
#include <sstream>

#include "io/error.h"
#include "io/grouped_digits.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::size_t longest_row_bytes = 1 << 20;
constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF";

// A spreadsheet writes its errors with a # too, and such a row must not vanish.
bool is_comment(std::string_view row) {
  const auto starts = [&](std::string_view error) { return row.starts_with(error); };
  constexpr std::array errors{"#DIV/0!", "#N/A", "#NAME?", "#NULL!", "#NUM!", "#REF!", "#VALUE!"};
  return row.starts_with('#') && std::ranges::none_of(errors, starts);
}

// A table too large to decode at once comes from a program, and so is plain text already.
std::unique_ptr<std::streambuf> text_of(const std::filesystem::path& path) {
  std::error_code unknown;
  if (std::filesystem::file_size(path, unknown) > longest_typed_table_bytes && !unknown) {
    auto file = std::make_unique<std::filebuf>();
    if (file->open(path, std::ios::in | std::ios::binary) != nullptr) return file;
  }
  // Windows' code pages store a no-break space as a stray byte.
  return std::make_unique<std::stringbuf>(
      boost::replace_all_copy(read_text_file(path, longest_typed_table_bytes), "\uFFFD", " "));
}

// "FreqStart (MHz)" gives freq, start and mhz.
std::vector<std::string> words_of(std::string_view heading) {
  std::string spaced;
  for (std::size_t at = 0; at < heading.size(); ++at) {
    const auto letter = static_cast<unsigned char>(heading[at]);
    const bool new_word = at >= 2 && std::isupper(letter) != 0 &&
                          std::islower(static_cast<unsigned char>(heading[at - 1])) != 0 &&
                          lower_case(heading.substr(at - 1, 3)) != "khz";
    if (new_word) spaced += ' ';
    spaced += std::isalpha(letter) != 0 ? static_cast<char>(std::tolower(letter)) : ' ';
  }
  const std::vector<std::string_view> words = split(spaced, ' ');
  return {words.begin(), words.end()};
}

}  // namespace

std::optional<std::string> word_among(std::string_view heading, Words wanted) {
  const std::vector<std::string> words = words_of(heading);
  const auto found = std::ranges::find_first_of(words, wanted);
  return found == words.end() ? std::nullopt : std::optional{*found};
}

// A comma may be a decimal point, so it is the last choice.
CsvReader::CsvReader(std::filesystem::path path, const IsTableRow& is_table_row)
    : path_{std::move(path)}, bytes_{text_of(path_)} {
  constexpr std::int64_t lines_tried = 1000;
  for (const char separator : {'\t', ';'}) {
    restart(separator);
    try {
      for (std::vector<std::string> cells; line_ < lines_tried && next(cells);) {
        if (text_.find(separator) == std::string::npos || !is_table_row(*this, cells)) continue;
        restart(separator);
        return;
      }
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): its quotes suit another one
    }
  }
  restart(',');
}

bool CsvReader::next(std::vector<std::string>& cells) {
  while (read_line()) {
    if (line_ == 1 && text_.starts_with(byte_order_mark)) text_.erase(0, byte_order_mark.size());
    if (is_comment(trim(text_))) comment_ = text_;
    if (text_ == comment_ || trim(text_).empty()) continue;
    cells.clear();
    // A quoted cell may hold line ends.
    first_line_ = line_;
    for (std::size_t bytes = 0; !parse_line(cells); bytes += text_.size()) {
      if (bytes < longest_row_bytes && read_line()) continue;
      line_ = first_line_;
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
  if (const std::optional<double> plain = to_number(cell)) return plain;
  return to_number(ungrouped(cell, separator_ == ',' ? "." : ".,").value_or(""));
}

void CsvReader::fail(std::string_view problem) const { throw InputError{message(problem)}; }

std::string CsvReader::message(std::string_view problem) const {
  return fmt::format("{}:{}: {}", path_.string(), line_, printable(problem));
}

void CsvReader::restart(char separator) {
  open_cell_.reset();
  bytes_->pubseekpos(0, std::ios::in);
  comment_.clear();
  line_ = 0;
  separator_ = separator;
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

// Adds the cells that end on this line, and says whether the row ends there. A quotation mark is
// text, unless it opens a cell, closes one or is doubled.
bool CsvReader::parse_line(std::vector<std::string>& cells) {
  const std::array ends{separator_, '\n'};
  const std::string_view blanks = separator_ == '\t' ? " " : " \t";
  for (std::size_t at = 0; at < text_.size();) {
    if (!open_cell_) {
      at = text_.find_first_not_of(blanks, at);
      if (text_[at] != '"') {
        const std::size_t end = text_.find_first_of(ends.data(), at, ends.size());
        cells.emplace_back(trim(std::string_view{text_}.substr(at, end - at)));
        at = end + 1;
        continue;
      }
      open_cell_.emplace();
      ++at;
    }
    const std::size_t mark = text_.find('"', at);
    open_cell_->append(text_, at, mark - at);
    if (mark == std::string::npos) return false;
    if (const std::size_t next = text_.find_first_not_of(blanks, mark + 1);
        std::ranges::count(ends, text_[next]) > 0) {
      cells.emplace_back(trim(*open_cell_));
      open_cell_.reset();
      at = next + 1;
    } else {
      open_cell_->push_back('"');
      at = mark + (text_[mark + 1] == '"' ? 2 : 1);
    }
  }
  return true;
}

}  // namespace multibeam::io
