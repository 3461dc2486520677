#include "io/mask_file.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <optional>
#include <string>
#include <tuple>

#include "io/csv.h"
#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

using Cells = std::vector<std::string>;

constexpr std::string_view advice = "write each row as low,high, such as 1420.1MHz,1420.2MHz";

struct MaskColumn {
  std::size_t index = 0;
  std::string unit;  // from its heading; Hz if there is none
};

// Either the two ends, or the centre and the width.
struct MaskColumns {
  MaskColumn first, second;
  bool centred = false;
};

MaskColumn column_at(const Cells& headings, std::size_t index) {
  if (index >= headings.size()) return {index, ""};
  return {index, word_among(headings[index], {"hz", "khz", "mhz", "ghz"}).value_or("")};
}

std::optional<MaskColumn> column_named(const Cells& headings, Words names) {
  for (std::size_t index = 0; index < headings.size(); ++index) {
    if (word_among(headings[index], names) &&
        !word_among(headings[index], {"time", "date", "utc", "mjd", "s", "db", "power"})) {
      return column_at(headings, index);
    }
  }
  return {};
}

std::optional<MaskColumns> columns_named(const Cells& headings) {
  const auto low = column_named(
      headings, {"low", "lo", "lower", "start", "min", "from", "begin", "fmin", "flo", "fstart"});
  const auto high = column_named(
      headings, {"high", "hi", "upper", "stop", "end", "max", "to", "fmax", "fhi", "fstop"});
  if (low && high && low->index != high->index) return MaskColumns{*low, *high};
  const auto width = column_named(headings, {"width", "bandwidth", "bw", "span"});
  const auto centre = column_named(headings, {"center", "centre", "frequency", "freq"});
  if (centre && width && centre->index != width->index) return MaskColumns{*centre, *width, true};
  return {};
}

// The cell as the parser of frequencies takes it, with its column's unit if it has none.
std::optional<std::string> frequency_in(const CsvReader& csv, const Cells& cells,
                                        const MaskColumn& column) {
  if (column.index >= cells.size()) return {};
  const std::string& cell = cells[column.index];
  const std::size_t digits = cell.find_last_of("0123456789.") + 1;
  const std::optional<double> number = csv.number(cell.substr(0, digits));
  if (!number) return {};
  const std::string_view unit = trim(std::string_view{cell}.substr(digits));
  std::string text = fmt::format("{}{}", *number, unit.empty() ? column.unit : unit);
  try {
    parse_frequency_hz(text);
    return text;
  } catch (const InputError&) {
    return {};
  }
}

std::vector<std::size_t> cells_with_frequencies(const CsvReader& csv, const Cells& cells) {
  std::vector<std::size_t> indices;
  for (std::size_t index = 0; index < cells.size(); ++index) {
    if (frequency_in(csv, cells, {index, ""})) indices.push_back(index);
  }
  return indices;
}

FrequencyRange range_in(const CsvReader& csv, const Cells& cells, const MaskColumns& columns) {
  const auto frequency = [&](const MaskColumn& column) {
    if (const std::optional<std::string> text = frequency_in(csv, cells, column)) return *text;
    const bool blank = column.index >= cells.size() || cells[column.index].empty();
    csv.fail((blank ? "a frequency is missing"
                    : in_quotes(cells[column.index]) + " is not a frequency") +
             "; " + std::string{advice});
  };
  const std::string first = frequency(columns.first);
  const std::string second = frequency(columns.second);
  FrequencyRange range;
  if (columns.centred) {
    const double half_hz = parse_frequency_hz(second) / 2;
    range = {parse_frequency_hz(first) - half_hz, parse_frequency_hz(first) + half_hz};
  } else {
    std::tie(range.low_hz, range.high_hz) = parse_ends(first, second, parse_frequency_hz);
  }
  if (range.low_hz > range.high_hz) {
    csv.fail("the range ends below its start; " + std::string{advice});
  }
  return range;
}

// The two ends in a cell such as 1420.1:1420.2MHz. Its unit tells it from a time of day.
std::optional<Cells> ends_in_one_cell(const CsvReader& csv, const Cells& cells) {
  for (const std::string& cell : cells) {
    if (std::ranges::count(cell, ':') != 1 || !lower_case(cell).ends_with("hz")) continue;
    const std::vector<std::string_view> parts = split(cell, ':');
    Cells ends{parts.begin(), parts.end()};
    if (cells_with_frequencies(csv, ends).size() == 2) return ends;
  }
  return {};
}

// Text alone on its row. "1420.1-1420.2 MHz" is no note, and must not be passed over.
bool is_note(const Cells& cells) {
  if (std::ranges::count_if(cells, &std::string::size) != 1) return false;
  const std::string text = lower_case(*std::ranges::find_if(cells, &std::string::size));
  return std::isdigit(static_cast<unsigned char>(text[0])) == 0 ||
         text.find_first_of("abcdfijlnpqrsuvwxy") != std::string::npos;
}

bool is_mask_row(const CsvReader& csv, const Cells& cells) {
  return cells_with_frequencies(csv, cells).size() >= 2 || columns_named(cells) ||
         ends_in_one_cell(csv, cells);
}

// Two ditto or inch marks can quote all the rows between them.
void require_no_quoted_rows(const CsvReader& csv, const Cells& cells) {
  if (!csv.spans_lines()) return;
  for (const std::string& cell : cells) {
    for (const std::string_view line : split(cell, '\n')) {
      const std::vector<std::string_view> parts = split(line, csv.separator());
      if (cells_with_frequencies(csv, {parts.begin(), parts.end()}).size() < 2) continue;
      csv.fail("a quotation mark here encloses ranges from the lines above; remove it");
    }
  }
}

// A row under the headings that holds only their units.
bool take_units(const Cells& cells, MaskColumns& columns) {
  const MaskColumn first = column_at(cells, columns.first.index);
  const MaskColumn second = column_at(cells, columns.second.index);
  if (first.unit.empty() || second.unit.empty()) return false;
  columns = {first, second, columns.centred};
  return true;
}

}  // namespace

std::vector<FrequencyRange> read_mask_file(const std::filesystem::path& path) {
  if (std::error_code unknown;
      std::filesystem::file_size(path, unknown) > longest_typed_table_bytes && !unknown) {
    refuse_file(path, fmt::format("is over {}; check that it is a mask",
                                  size_text(longest_typed_table_bytes)));
  }
  CsvReader csv{path, is_mask_row};
  std::vector<FrequencyRange> ranges;
  std::optional<MaskColumns> columns;
  Cells headings;
  std::string unless_titles;  // a fault, unless headings follow: a title may hold any numbers
  for (Cells cells; csv.next(cells);) {
    require_no_quoted_rows(csv, cells);
    const std::vector<std::size_t> numbers = cells_with_frequencies(csv, cells);
    if (const auto ends = numbers.size() < 2 ? ends_in_one_cell(csv, cells) : std::nullopt) {
      ranges.push_back(range_in(csv, *ends, {{0, ""}, {1, ""}}));
      continue;
    }
    if (numbers.empty()) {
      // Files that were joined repeat their headings.
      const std::optional<MaskColumns> named = columns_named(cells);
      if (named || !columns) {
        columns = named;
        headings = cells;
        continue;
      }
      if (is_note(cells) || take_units(cells, *columns)) continue;
    }
    if (!columns && headings.empty()) columns = columns_named(csv.last_comment());
    if (!columns && unless_titles.empty()) {
      if (numbers.size() == 2) {
        columns = {column_at(headings, numbers[0]), column_at(headings, numbers[1])};
      } else {
        unless_titles = csv.message(
            "this is not two frequencies, and no heading names a low and a high column; " +
            std::string{advice});
      }
    }
    if (columns) ranges.push_back(range_in(csv, cells, *columns));
  }
  if (!columns && !unless_titles.empty()) throw InputError{unless_titles};
  if (!columns && !headings.empty() && ranges.empty()) {
    refuse_file(path, "holds no frequency ranges; " + std::string{advice});
  }
  return ranges;
}

}  // namespace multibeam::io
