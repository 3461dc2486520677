#pragma once

#include <filesystem>
#include <set>
#include <string>
#include <string_view>

#include "io/settings/settings.h"

// Settings as people write them: in TOML, and as KEY=VALUE.
namespace multibeam::io {

// The settings that somebody named, to be laid over a preset. A later value replaces an earlier
// one. An unknown key or a value out of range throws InputError.
struct GivenSettings {
  std::set<std::string_view> keys;
  Settings values;  // only those of the keys count

  GivenSettings& add_file(const std::filesystem::path& path);
  GivenSettings& add_text(std::string_view toml, const std::string& origin);
  // "spike_thresh=22"
  GivenSettings& add(std::string_view assignment);
  // ("kinds", "spike,pulse"). The key max_drift_hz_s is a shorthand for one drift range that holds
  // at every FFT length.
  GivenSettings& add(std::string_view key, std::string_view value);

  [[nodiscard]] Settings over(Settings rest) const;
  // As a settings file that gives them back exactly.
  [[nodiscard]] std::string text() const;
};

// Changes the one setting that `assignment` names.
void apply_setting(Settings& settings, std::string_view assignment);

// Every setting, as a settings file that gives them back exactly.
std::string settings_text(const Settings& settings);

}  // namespace multibeam::io
