#include "io/target_table.h"

#include <fmt/format.h>

#include <algorithm>
#include <vector>

#include "io/csv.h"
#include "io/input_file.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

using Row = std::vector<std::string>;

struct Quantity {
  std::vector<std::string_view> names;  // in a heading
  std::map<std::string, double> units;
  std::string_view example;
};

// The first name that any heading has decides.
std::optional<std::size_t> place_of(const Row& headings,
                                    const std::vector<std::string_view>& names) {
  for (const std::string_view name : names) {
    for (std::size_t place = 0; place < headings.size(); ++place) {
      if (word_among(headings[place], {name}) &&
          !word_among(headings[place], {"e", "err", "error", "sigma", "unc", "ref", "modulus"}))
        return place;
    }
  }
  return std::nullopt;
}

struct Places {
  std::size_t target = 0, value = 0;
  double unit = 1;
};

std::optional<Places> places_in(Row headings, const Quantity& quantity) {
  const std::optional<std::size_t> value = place_of(headings, quantity.names);
  if (!value) return std::nullopt;
  double unit = 1;
  for (const auto& [name, size] : quantity.units) {
    if (word_among(headings[*value], {name})) unit = size;
  }
  headings[*value].clear();
  const auto target = place_of(headings, {"target", "source", "star", "object", "name", "id"});
  return target ? std::optional{Places{*target, *value, unit}} : std::nullopt;
}

// The size of the unit that is all of this text, but for brackets.
std::optional<double> unit_named(std::string_view text, const Quantity& quantity) {
  std::string name = lower_case(trim(text));
  std::erase_if(name, [](char letter) { return std::string_view{"()[]"}.find(letter) < 4; });
  const auto unit = quantity.units.find(name);
  return unit == quantity.units.end() ? std::nullopt : std::optional{unit->second};
}

double value_in(const CsvReader& csv, const std::string& cell, const Quantity& quantity,
                double column_unit) {
  const std::size_t digits = cell.find_last_of("0123456789.") + 1;
  const std::optional<double> number = csv.number(cell.substr(0, digits));
  const std::optional<double> unit =
      digits == cell.size() ? column_unit : unit_named(cell.substr(digits), quantity);
  if (!number || !unit || !(*number > 0)) {
    csv.fail(fmt::format("{} is no {}; give a number above 0, or leave the cell empty",
                         in_quotes(cell), quantity.names.front()));
  }
  return *number * *unit;
}

TargetTable read_quantity(const std::filesystem::path& path, const Quantity& quantity) {
  CsvReader csv{path, [&](const CsvReader& reader, const Row& cells) {
                  return places_in(cells, quantity) || places_in(reader.last_comment(), quantity);
                }};
  TargetTable table;
  std::optional<Places> places;
  for (Row cells; csv.next(cells);) {
    if (!places) places = places_in(csv.last_comment(), quantity);
    // Files that were joined repeat their headings.
    if (const std::optional<Places> named = places_in(cells, quantity)) {
      places = named;
      continue;
    }
    if (!places) continue;  // a title
    cells.resize(std::max({cells.size(), places->target + 1, places->value + 1}));
    const std::string& cell = cells[places->value];
    if (const std::optional<double> unit = unit_named(cell, quantity)) {
      places->unit = *unit;
      continue;
    }
    if (cell.empty() || lower_case(cell) == "nan") continue;
    const std::string& name = cells[places->target];
    if (name.empty()) csv.fail("this row names no target");
    const double value = value_in(csv, cell, quantity, places->unit);
    if (table.emplace(target_key(name), value).first->second != value)
      csv.fail(in_quotes(name) + " has another value in an earlier row; keep one");
  }
  if (!places) refuse_file(path, fmt::format("lacks headings such as target,{}", quantity.example));
  return table;
}

}  // namespace

std::string target_key(std::string_view name) {
  std::string key = lower_case(trim(name));
  std::erase_if(key, [](char letter) { return letter == ' ' || letter == '_' || letter == '\''; });
  return key;
}

TargetTable read_sefds_jy(const std::filesystem::path& path) {
  return read_quantity(path, {{"sefd"}, {{"jy", 1}, {"kjy", 1e3}}, "sefd_jy"});
}

TargetTable read_distances_pc(const std::filesystem::path& path) {
  constexpr double light_year_pc = 0.30660139378555057;
  return read_quantity(path, {{"distance", "dist"},
                              {{"pc", 1},
                               {"kpc", 1e3},
                               {"mpc", 1e6},
                               {"ly", light_year_pc},
                               {"lyr", light_year_pc},
                               {"light", light_year_pc}},
                              "distance_pc"});
}

}  // namespace multibeam::io
