#include "io/results/dat_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::string_view blanks = " \t";

std::vector<std::string_view> words_in(std::string_view line) {
  std::vector<std::string_view> words;
  while (!(line = trim(line)).empty()) {
    words.push_back(line.substr(0, line.find_first_of(blanks)));
    line.remove_prefix(words.back().size());
  }
  return words;
}

// A name takes the rest of its line. Other values end at a tab or, from BLISS, at a space.
void read_header_line(std::string_view line, DatScan& scan) {
  for (const std::string key : {"File ID", "Source"}) {
    if (!line.starts_with(key + ':')) continue;
    scan.header.emplace(key, trim(line.substr(key.size() + 1)));
    return;
  }
  for (std::size_t colon = 0; (colon = line.find(':')) != std::string_view::npos;) {
    const std::string_view key = trim(line.substr(0, colon));
    line = trim(line.substr(colon + 1));
    const std::string_view value = line.substr(0, line.find_first_of(blanks));
    scan.header.emplace(key, value);
    line.remove_prefix(value.size());
  }
}

// pandas puts an index in front of the rows, or drops the hit's number, and leaves the heading as
// it was. So the frequency is found as the cell that the three other frequencies agree with.
DatHit parse_hit(std::string_view line) {
  constexpr std::size_t usual_place = 3, usual_cells = 12;
  const std::vector<std::string_view> cells = words_in(line);
  if (cells.size() < usual_place + 2) throw InputError{"too few columns"};
  const auto number_at = [&](std::size_t place) {
    return place < cells.size() ? to_number(cells[place]).value_or(NAN) : NAN;
  };
  const auto agreeing = [&](std::size_t place) {
    const double mhz = number_at(place);
    return std::ranges::count_if(std::array{1, 3, 4}, [&](int later) {
      return std::abs(number_at(place + later) - mhz) <= 1e-3 * std::abs(mhz);
    });
  };
  const auto place =
      std::ranges::max(std::array<std::size_t, 4>{usual_place, 4, 5, 2}, {}, agreeing);
  if (agreeing(place) == 0 && cells.size() > usual_cells) {
    throw InputError{"its cells are not turboSETI's columns"};
  }
  const double frequency_hz = parse_number(cells[place]) * 1e6;
  const auto end_hz = [&](double mhz) { return std::isnan(mhz) ? frequency_hz : mhz * 1e6; };
  return {parse_number(cells[place - 2]), parse_number(cells[place - 1]), frequency_hz,
          end_hz(number_at(place + 3)), end_hz(number_at(place + 4))};
}

void add_table(std::vector<DatScan>& scans, DatScan table) {
  const auto scan = std::ranges::find(scans, table.header, &DatScan::header);
  if (scan == scans.end()) return scans.push_back(std::move(table));
  const std::set<DatHit> known{scan->hits.begin(), scan->hits.end()};
  std::ranges::copy_if(table.hits, std::back_inserter(scan->hits),
                       [&](const DatHit& hit) { return !known.contains(hit); });
}

}  // namespace

std::string DatScan::text(const std::string& key) const {
  return header.contains(key) ? header.at(key) : "";
}

double DatScan::number(const std::string& key) const {
  const std::optional<double> value = to_number(text(key));
  if (!value) throw InputError{"its header has no number for " + key};
  return *value;
}

std::vector<DatScan> parse_dat_text(std::string_view text) {
  std::vector<DatScan> scans;
  DatScan table;
  for (int number = 0; const std::string_view line : split(text, '\n')) {
    ++number;
    if (line.starts_with('#')) {
      const std::string_view words = trim(line.substr(1));
      if (words.starts_with("File ID:") && table.header.contains("File ID")) {
        add_table(scans, std::exchange(table, {}));
      }
      if (table.hits.empty()) read_header_line(words, table);
    } else if (!line.empty()) {
      try {
        table.hits.push_back(parse_hit(line));
      } catch (const InputError& error) {
        throw InputError{fmt::format("line {}: {}", number, error.what())};
      }
    }
  }
  add_table(scans, std::move(table));
  return scans;
}

}  // namespace multibeam::io
