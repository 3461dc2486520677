#include "io/settings/toml_value.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <toml++/toml.h>

#include <algorithm>
#include <numeric>
#include <sstream>
#include <utility>

#include "io/error.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::size_t longest_file_bytes = 16 << 20;
constexpr int most_depth = 32;
constexpr int most_dots_on_a_line = 200;

// The parser limits the depth of brackets, but recurses without limit on a key such as a.b.c.
toml::table parse_toml(std::string_view text, const std::string& origin) {
  const auto is_digit = [&](std::size_t at) {
    return at < text.size() && text[at] >= '0' && text[at] <= '9';
  };
  int line = 1;
  int dots = 0;
  bool in_value = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (text[at] == '\n') {
      ++line;
      dots = 0;
    }
    if (text[at] == '=' || text[at] == ',') in_value = true;
    if (text[at] != '.') continue;
    const bool decimal_point =
        std::exchange(in_value, false) && is_digit(at - 1) && is_digit(at + 1);
    if (!decimal_point && ++dots > most_dots_on_a_line) {
      throw InputError{fmt::format("{}:{}: has over {} dots; check that it is the right file",
                                   origin, line, most_dots_on_a_line)};
    }
  }
  return toml::parse(text);
}

std::string normal_key(std::string_view key) {
  std::string normal = lower_case(trim(key));
  std::ranges::replace(normal, '-', '_');
  std::ranges::replace(normal, ' ', '_');
  return normal;
}

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t column = 1; column < row.size(); ++column) {
      const std::size_t replaced = diagonal + (letter == to[column - 1] ? 0 : 1);
      diagonal = row[column];
      row[column] = std::min({replaced, row[column] + 1, row[column - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

struct TomlValue::Builder {
  std::string origin;  // empty on a command line

  [[nodiscard]] TomlValue build(const toml::node& node, const std::string& key,
                                int depth = 0) const {
    TomlValue value;
    value.key_ = key;
    if (!origin.empty()) value.place_ = fmt::format("{}:{}", origin, node.source().begin.line);
    if (depth > most_depth)
      value.fail(fmt::format("is nested over {} deep; flatten it", most_depth));
    if (const toml::table* table = node.as_table()) {
      value.type_ = Type::table;
      // The parser sorts keys by name, and a later line must override an earlier one.
      std::vector<std::pair<const toml::key*, const toml::node*>> entries;
      for (const auto& [name, entry] : *table) entries.emplace_back(&name, &entry);
      std::ranges::sort(entries, [](const auto& a, const auto& b) {
        return a.second->source().begin < b.second->source().begin;
      });
      for (const auto& [name, entry] : entries) {
        value.items_.push_back(build(*entry, normal_key(name->str()), depth + 1));
      }
    } else if (const toml::array* array = node.as_array()) {
      value.type_ = Type::array;
      for (const toml::node& item : *array) value.items_.push_back(build(item, key, depth + 1));
    } else {
      value.scalar_ = scalar_text(node);
    }
    return value;
  }

  static std::string scalar_text(const toml::node& node) {
    if (const auto* text = node.as_string()) return text->get();
    if (const auto* number = node.as_floating_point()) return fmt::format("{}", number->get());
    if (const auto* number = node.as_integer()) return fmt::format("{}", number->get());
    std::ostringstream printed;
    printed << toml::toml_formatter{node};
    return printed.str();
  }
};

TomlValue TomlValue::read(const std::filesystem::path& path) {
  return parse(read_text_file(path, longest_file_bytes), path.string());
}

TomlValue TomlValue::parse(std::string_view text, const std::string& origin) {
  try {
    return Builder{origin}.build(parse_toml(text, origin), "");
  } catch (const toml::parse_error& error) {
    throw InputError{fmt::format(
        "{}:{}: {}; write TOML, such as key = 1.5, key = true, key = \"word\" or key = [1, 2]",
        origin, error.source().begin.line, printable(error.description()))};
  }
}

TomlValue TomlValue::parse_argument(std::string_view key, std::string_view value) {
  try {
    const toml::table table = parse_toml(fmt::format("value = {}", value), in_quotes(key));
    if (table.size() == 1) return Builder{}.build(*table.get("value"), normal_key(key));
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): bare words are not TOML
  }
  TomlValue words;
  words.key_ = normal_key(key);
  value = trim(value);
  const bool bracketed = value.starts_with('[') && value.ends_with(']');
  words.scalar_ = bracketed ? value.substr(1, value.size() - 2) : value;
  return words;
}

double TomlValue::number() const {
  if (const std::optional<double> value = to_number(text())) return *value;
  fail("must be a number, such as 2.5, and not " + in_quotes(scalar_));
}

double TomlValue::number_in(double lowest, double highest) const {
  const double value = number();
  if (value < lowest || value > highest) {
    fail(fmt::format("must be from {:g} to {:g}, and not {}", lowest, highest, value));
  }
  return value;
}

std::int64_t TomlValue::integer() const {
  if (const std::optional<std::int64_t> value = to_integer(text())) return *value;
  fail("must be a whole number, and not " + in_quotes(scalar_));
}

std::int64_t TomlValue::integer_in(std::int64_t lowest, std::int64_t highest) const {
  const std::int64_t value = integer();
  if (value < lowest || value > highest) {
    fail(fmt::format("must be from {} to {}, and not {}", lowest, highest, value));
  }
  return value;
}

bool TomlValue::boolean() const {
  const std::string word = normal_key(text());
  if (word == "true" || word == "yes" || word == "on" || word == "1") return true;
  if (word == "false" || word == "no" || word == "off" || word == "0") return false;
  fail(fmt::format("must be true or false, and not '{}'", scalar_));
}

std::string TomlValue::text() const {
  if (type_ != Type::scalar) fail("must be a single value, and not a list or a table");
  return scalar_;
}

std::vector<TomlValue> TomlValue::list() const {
  if (type_ == Type::array) return items_;
  if (type_ == Type::table) return {*this};
  std::vector<TomlValue> parts;
  TomlValue part = *this;
  for (const std::string_view word : split(scalar_, ',')) {
    part.scalar_ = word;
    if (!part.scalar_.empty()) parts.push_back(part);
  }
  return parts;
}

const std::vector<TomlValue>& TomlValue::entries() const {
  if (!is_table()) fail("must be a table of key = value");
  return items_;
}

std::optional<TomlValue> TomlValue::find(std::string_view key) const {
  const auto found = std::ranges::find(entries(), key, &TomlValue::key_);
  return found == items_.end() ? std::nullopt : std::optional{*found};
}

TomlValue TomlValue::at(std::string_view key) const {
  std::optional<TomlValue> found = find(key);
  if (!found) fail(fmt::format("needs {}; add it", key));
  return std::move(*found);
}

void TomlValue::allow_only(const std::vector<std::string_view>& keys) const {
  for (const TomlValue& entry : entries()) {
    if (std::ranges::count(keys, entry.key_) == 0) {
      entry.fail("is not known here; " + suggestion_for(entry.key_, keys));
    }
  }
}

void TomlValue::fail(std::string_view problem) const {
  throw InputError{printable(fmt::format("{}{}{} {}", place_, place_.empty() ? "" : ": ",
                                         key_.empty() ? "the file" : key_, problem))};
}

std::string suggestion_for(std::string_view word, const std::vector<std::string_view>& known) {
  constexpr std::size_t shortest_stem = 4;
  std::string_view nearest;
  std::size_t fewest_edits = word.size() / 3 + 2;
  for (const std::string_view name : known) {
    const bool shares_stem = std::min(word.size(), name.size()) >= shortest_stem &&
                             (name.starts_with(word) || word.starts_with(name));
    const std::size_t edits = std::min(edit_distance(word, name), shares_stem ? 2 : word.size());
    if (edits < fewest_edits && edits < word.size()) {
      nearest = name;
      fewest_edits = edits;
    }
  }
  if (!nearest.empty()) return fmt::format("did you mean {}?", nearest);
  return fmt::format("use one of {}", fmt::join(known, ", "));
}

}  // namespace multibeam::io
