#include "io/settings/settings_text.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <bit>

#include "io/error.h"
#include "io/settings/keys.h"
#include "io/settings/toml_value.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

constexpr std::string_view max_drift_key = "max_drift_hz_s";

std::int64_t read_power_of_two(const TomlValue& value, double lowest, double highest) {
  const std::int64_t number =
      value.integer_in(static_cast<std::int64_t>(lowest), static_cast<std::int64_t>(highest));
  const auto bits = static_cast<std::uint64_t>(number);
  if (number != 0 && !std::has_single_bit(bits)) {
    value.fail(fmt::format("must be a power of two, such as {} or {}, and not {}",
                           std::bit_floor(bits), std::bit_ceil(bits), number));
  }
  return number;
}

std::vector<std::int64_t> read_fft_lengths(const TomlValue& value) {
  std::vector<std::int64_t> lengths;
  for (const TomlValue& item : value.list()) {
    lengths.push_back(read_power_of_two(item, 8, longest_setting_length));
  }
  std::ranges::sort(lengths);
  lengths.erase(std::unique(lengths.begin(), lengths.end()), lengths.end());
  return lengths;
}

void read_setting(const TomlValue& value, const SettingKey& key, double& field) {
  field = value.number_in(key.lowest, key.highest);
}

void read_setting(const TomlValue& value, const SettingKey& key, std::int64_t& field) {
  field = key.power_of_two ? read_power_of_two(value, key.lowest, key.highest)
                           : value.integer_in(static_cast<std::int64_t>(key.lowest),
                                              static_cast<std::int64_t>(key.highest));
}

void read_setting(const TomlValue& value, const SettingKey& /*key*/, bool& field) {
  field = value.boolean();
}

void read_setting(const TomlValue& value, const SettingKey& /*key*/, KindSet& field) {
  std::vector<std::string_view> known{"all"};
  for (const Kind kind : all_kinds) known.push_back(name_of(kind));
  KindSet kinds;
  for (const TomlValue& item : value.list()) {
    std::string name = lower_case(item.text());
    if (name.ends_with('s')) name.pop_back();
    if (name == "autocorrelation") name = "autocorr";
    if (name != "all" && !kind_named(name)) {
      item.fail(fmt::format("has no kind '{}'; {}", item.text(), suggestion_for(name, known)));
    }
    for (const Kind kind : all_kinds) {
      if (name == "all" || name == name_of(kind)) kinds.insert(kind);
    }
  }
  if (kinds.empty()) value.fail("is empty; name at least one kind");
  field = kinds;
}

void read_setting(const TomlValue& value, const SettingKey& /*key*/,
                  std::vector<std::int64_t>& field) {
  field = read_fft_lengths(value);
  if (field.empty()) value.fail("is empty; name at least one length");
}

void read_setting(const TomlValue& value, const SettingKey& /*key*/,
                  std::vector<DriftRange>& field) {
  field.clear();
  for (const TomlValue& item : value.list()) {
    if (!item.is_table()) {
      field.push_back({item.number_in(0, widest_drift_hz_s), {}});
      continue;
    }
    item.allow_only({"limit_hz_s", "fft_lengths"});
    DriftRange range{item.at("limit_hz_s").number_in(0, widest_drift_hz_s), {}};
    if (const auto lengths = item.find("fft_lengths"))
      range.fft_lengths = read_fft_lengths(*lengths);
    field.push_back(std::move(range));
  }
  if (field.empty()) value.fail("is empty; use [{ limit_hz_s = 0 }] for no drift");
}

[[noreturn]] void refuse_unknown_setting(const TomlValue& value) {
  if (value.key() == "preset") value.fail("is not a setting; choose one with `preset`");
  std::vector<std::string_view> known{max_drift_key};
  for (const SettingKey& key : setting_keys) known.push_back(key.name);
  value.fail("is not a setting; " + suggestion_for(value.key(), known));
}

GivenSettings& add_entry(GivenSettings& given, const TomlValue& value) {
  const auto* const key = std::ranges::find(setting_keys, value.key(), &SettingKey::name);
  if (key != setting_keys.end()) {
    std::visit([&](auto field) { read_setting(value, *key, given.values.*field); }, key->field);
    given.keys.insert(key->name);
  } else if (value.key() == max_drift_key || value.key() == "max_drift") {
    given.values.drift_ranges = {{value.number_in(0, widest_drift_hz_s), {}}};
    given.keys.insert("drift_ranges");
  } else if (value.is_table()) {
    // A [heading] only groups its lines.
    for (const TomlValue& entry : value.entries()) add_entry(given, entry);
  } else {
    refuse_unknown_setting(value);
  }
  return given;
}

std::string setting_text(double value) {
  // TOML would take a long run of digits for an integer that overflows.
  return value < 1e15 ? fmt::format("{}", value) : fmt::format("{:.17e}", value);
}

std::string setting_text(std::int64_t value) { return fmt::format("{}", value); }

std::string setting_text(bool value) { return value ? "true" : "false"; }

std::string setting_text(const KindSet& kinds) {
  std::vector<std::string> names;
  for (const Kind kind : all_kinds) {
    if (kinds.contains(kind)) names.push_back(fmt::format("\"{}\"", name_of(kind)));
  }
  return fmt::format("[{}]", fmt::join(names, ", "));
}

std::string setting_text(const std::vector<std::int64_t>& lengths) {
  return fmt::format("[{}]", fmt::join(lengths, ", "));
}

std::string setting_text(const std::vector<DriftRange>& ranges) {
  std::vector<std::string> items;
  for (const DriftRange& range : ranges) {
    const std::string lengths =
        range.fft_lengths.empty() ? "" : ", fft_lengths = " + setting_text(range.fft_lengths);
    items.push_back(fmt::format("{{ limit_hz_s = {}{} }}", range.limit_hz_s, lengths));
  }
  return fmt::format("[{}]", fmt::join(items, ", "));
}

}  // namespace

GivenSettings& GivenSettings::add_file(const std::filesystem::path& path) {
  return add_entry(*this, TomlValue::read(path));
}

GivenSettings& GivenSettings::add_text(std::string_view toml, const std::string& origin) {
  return add_entry(*this, TomlValue::parse(toml, origin));
}

GivenSettings& GivenSettings::add(std::string_view assignment) {
  const std::size_t equals = assignment.find('=');
  if (equals == std::string_view::npos || equals == 0) {
    throw InputError{
        fmt::format("{} is not KEY=VALUE, as in spike_thresh=22", in_quotes(assignment))};
  }
  return add(assignment.substr(0, equals), assignment.substr(equals + 1));
}

GivenSettings& GivenSettings::add(std::string_view key, std::string_view value) {
  return add_entry(*this, TomlValue::parse_argument(key, value));
}

Settings GivenSettings::over(Settings rest) const {
  for (const SettingKey& key : setting_keys) {
    if (!keys.contains(key.name)) continue;
    std::visit([&](auto field) { rest.*field = values.*field; }, key.field);
  }
  return rest;
}

std::string GivenSettings::text() const {
  std::string text;
  for (const SettingKey& key : setting_keys) {
    if (!keys.contains(key.name)) continue;
    const auto value = [&](auto field) { return setting_text(values.*field); };
    text += fmt::format("{} = {}\n", key.name, std::visit(value, key.field));
  }
  return text;
}

void apply_setting(Settings& settings, std::string_view assignment) {
  settings = GivenSettings{}.add(assignment).over(settings);
}

std::string settings_text(const Settings& settings) {
  GivenSettings all{.values = settings};
  for (const SettingKey& key : setting_keys) all.keys.insert(key.name);
  return all.text();
}

}  // namespace multibeam::io
