#include "io/recordings/override_keys.h"

#include <fmt/format.h>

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

template <class Text>
void read_override(const OverrideKey& /*key*/, std::string_view text, std::optional<Text>& field) {
  field = text;
}

void read_override(const OverrideKey& key, std::string_view text, bool& field) {
  field = TomlValue::parse_argument(key.name, text).boolean();
}

}  // namespace

void apply_override(RecordingOverrides& overrides, const OverrideKey& key, std::string_view text) {
  std::visit([&](auto field) { read_override(key, text, overrides.*field); }, key.field);
}

}  // namespace multibeam::io
