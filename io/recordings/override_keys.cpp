#include "io/recordings/override_keys.h"

#include <fmt/core.h>

#include <algorithm>

#include "io/error.h"
#include "io/settings/toml_value.h"

namespace multibeam::io {
namespace {

void read_override(const OverrideKey& key, std::string_view text, std::optional<double>& field) {
  const double value = key.parse(text);
  if (value < key.lowest || value > key.highest) {
    throw InputError{fmt::format("{} is out of range; give a value from {:g} to {:g}",
                                 in_quotes(text), key.lowest, key.highest)};
  }
  field = value;
}

void read_override(const OverrideKey& /*key*/, std::string_view text,
                   std::optional<UtcTime>& field) {
  field = parse_time(text);
}

void read_override(const OverrideKey& /*key*/, std::string_view text,
                   std::optional<std::string>& field) {
  field = text;
}

void read_override(const OverrideKey& /*key*/, std::string_view text,
                   std::optional<std::filesystem::path>& field) {
  field = text;
}

void read_override(const OverrideKey& key, std::string_view text, bool& field) {
  field = TomlValue::parse_argument(key.name, text).boolean();
}

}  // namespace

void apply_override(RecordingOverrides& overrides, const OverrideKey& key, std::string_view text) {
  std::visit([&](auto field) { read_override(key, text, overrides.*field); }, key.field);
}

void apply_override(RecordingOverrides& overrides, std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  const std::string_view name = trim(assignment.substr(0, equals));
  const auto* const key = std::ranges::find(override_keys, name, &OverrideKey::name);
  if (equals != std::string_view::npos && key != override_keys.end()) {
    return apply_override(overrides, *key, trim(assignment.substr(equals + 1)));
  }
  std::vector<std::string_view> known;
  known.reserve(std::size(override_keys));
  for (const OverrideKey& each : override_keys) known.push_back(each.name);
  throw InputError{fmt::format("{} is not KEY=VALUE with a known key; {}", in_quotes(assignment),
                               suggestion_for(name, known))};
}

}  // namespace multibeam::io
