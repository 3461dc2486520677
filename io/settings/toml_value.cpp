#include "io/settings/toml_value.h"

#include <fmt/format.h>
#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <charconv>
#include <cmath>
#include <cstring>
#include <fstream>
#include <numeric>
#include <sstream>

#include "io/error.h"

namespace multibeam::io {
namespace {

constexpr std::size_t longest_file_bytes = 16 << 20;

std::string_view trimmed(std::string_view text, std::string_view around = " \t\r\n") {
  text.remove_prefix(std::min(text.find_first_not_of(around), text.size()));
  return text.substr(0, text.find_last_not_of(around) + 1);
}

std::string normal_key(std::string_view key) {
  std::string normal{trimmed(key)};
  for (char& letter : normal) {
    letter = letter == '-' || letter == ' ' ? '_' : static_cast<char>(std::tolower(letter & 0xff));
  }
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

  [[nodiscard]] TomlValue build(const toml::node& node, const std::string& key) const {
    TomlValue value;
    value.key_ = key;
    if (!origin.empty()) value.place_ = fmt::format("{}:{}", origin, node.source().begin.line);
    if (const toml::table* table = node.as_table()) {
      value.type_ = Type::table;
      // The parser sorts keys by name, and a later line must override an earlier one.
      std::vector<std::pair<const toml::key*, const toml::node*>> entries;
      for (const auto& [name, entry] : *table) entries.emplace_back(&name, &entry);
      std::ranges::sort(entries, [](const auto& a, const auto& b) {
        return a.second->source().begin < b.second->source().begin;
      });
      for (const auto& [name, entry] : entries) {
        value.items_.push_back(build(*entry, normal_key(name->str())));
      }
    } else if (const toml::array* array = node.as_array()) {
      value.type_ = Type::array;
      for (const toml::node& item : *array) value.items_.push_back(build(item, key));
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
  std::ifstream file{path, std::ios::binary};
  std::string text;
  for (std::array<char, 4096> part{}; file && text.size() <= longest_file_bytes;) {
    file.read(part.data(), part.size());
    text.append(part.data(), static_cast<std::size_t>(file.gcount()));
  }
  if (text.size() > longest_file_bytes) {
    throw InputError{path.string() + ": is over 16 MiB; check that it is the TOML file"};
  }
  if (!file.eof()) {
    throw InputError{fmt::format("{}: {}; check the path", path.string(), std::strerror(errno))};
  }
  return parse(text, path.string());
}

TomlValue TomlValue::parse(std::string_view text, const std::string& origin) {
  try {
    return Builder{origin}.build(toml::parse(text), "");
  } catch (const toml::parse_error& error) {
    throw InputError{fmt::format(
        "{}:{}: {}; write TOML in UTF-8: key = 1.5, key = true, key = \"word\" or key = [1, 2]",
        origin, error.source().begin.line, error.description())};
  }
}

TomlValue TomlValue::parse_argument(std::string_view key, std::string_view value) {
  try {
    const toml::table table = toml::parse(fmt::format("value = {}", value));
    if (table.size() == 1) return Builder{}.build(*table.get("value"), normal_key(key));
  } catch (const toml::parse_error&) {  // NOLINT(bugprone-empty-catch): bare words are not TOML
  }
  TomlValue words;
  words.key_ = normal_key(key);
  words.scalar_ = trimmed(value, " \t\r\n[]");
  return words;
}

double TomlValue::number() const {
  const std::string whole = text();
  std::string_view digits = trimmed(whole);
  if (digits.starts_with('+')) digits.remove_prefix(1);
  double value = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), value);
  if (error != std::errc{} || end != digits.data() + digits.size() || !std::isfinite(value)) {
    fail(fmt::format("must be a number, such as 2.5, and not '{}'", whole));
  }
  return value;
}

double TomlValue::number_in(double lowest, double highest) const {
  const double value = number();
  if (value < lowest || value > highest) {
    fail(fmt::format("must be from {:g} to {:g}, and not {}", lowest, highest, value));
  }
  return value;
}

std::int64_t TomlValue::integer() const {
  const double value = number();
  // A seed can have more digits than a double holds.
  std::int64_t exact = 0;
  const char* const last = scalar_.data() + scalar_.size();
  const auto [end, error] = std::from_chars(scalar_.data(), last, exact);
  if (error == std::errc{} && end == last) return exact;
  if (value != std::floor(value) || std::abs(value) >= 0x1p63) {
    fail(fmt::format("must be a whole number, and not {}", scalar_));
  }
  return static_cast<std::int64_t>(value);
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
  std::istringstream words{scalar_};
  TomlValue part = *this;
  for (std::string word; std::getline(words, word, ',');) {
    part.scalar_ = trimmed(word);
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
  std::string message = fmt::format("{}{}{} {}", place_, place_.empty() ? "" : ": ",
                                    key_.empty() ? "the file" : key_, problem);
  std::ranges::replace_if(
      message, [](char letter) { return std::iscntrl(letter & 0xff) != 0; }, ' ');
  throw InputError{message};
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
