#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace multibeam::io {

// A value in a TOML file that a person wrote. It forgives what has one meaning: a number in quotes,
// 64.0 for 64, one value where a list is expected, "Spike-Thresh" for spike_thresh. Anything else
// throws an InputError that names the file, the line and the key.
class TomlValue {
 public:
  static TomlValue read(const std::filesystem::path& path);
  // `origin` names the text in errors.
  static TomlValue parse(std::string_view text, const std::string& origin);
  // The right side of KEY=VALUE on a command line, where words and lists need no quotes or
  // brackets.
  static TomlValue parse_argument(std::string_view key, std::string_view value);

  [[nodiscard]] double number() const;  // finite
  [[nodiscard]] double number_in(double lowest, double highest) const;
  [[nodiscard]] std::int64_t integer() const;
  [[nodiscard]] std::int64_t integer_in(std::int64_t lowest, std::int64_t highest) const;
  [[nodiscard]] bool boolean() const;
  [[nodiscard]] std::string text() const;  // a date and time comes as ISO 8601
  // An array's items, the parts of a text with commas, or the value alone.
  [[nodiscard]] std::vector<TomlValue> list() const;

  [[nodiscard]] bool is_table() const { return type_ == Type::table; }
  [[nodiscard]] const std::string& key() const { return key_; }  // lower case, with underscores
  [[nodiscard]] const std::vector<TomlValue>& entries() const;   // of a table, in the file's order
  [[nodiscard]] std::optional<TomlValue> find(std::string_view key) const;
  [[nodiscard]] TomlValue at(std::string_view key) const;
  // Refuses any other key, and suggests the nearest of these.
  void allow_only(const std::vector<std::string_view>& keys) const;

  // Throws "FILE:LINE: KEY `problem`".
  [[noreturn]] void fail(std::string_view problem) const;

 private:
  enum class Type : std::uint8_t { scalar, array, table };
  struct Builder;

  Type type_ = Type::scalar;
  std::string place_;
  std::string key_;
  std::string scalar_;
  std::vector<TomlValue> items_;
};

// "did you mean X?" if one of `known` is close to `word`, or else "use one of A, B, C".
std::string suggestion_for(std::string_view word, const std::vector<std::string_view>& known);

}  // namespace multibeam::io
