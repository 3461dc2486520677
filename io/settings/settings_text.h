#pragma once

#include <filesystem>
#include <string>
#include <string_view>

#include "io/settings/settings.h"

// Each function changes only the settings that it names. An unknown key or a value out of range
// throws InputError.
namespace multibeam::io {

void apply_settings_file(Settings& settings, const std::filesystem::path& path);
void apply_settings_text(Settings& settings, std::string_view toml, const std::string& origin);

// "spike_thresh=22"
void apply_setting(Settings& settings, std::string_view assignment);

// ("kinds", "spike,pulse"). The key max_drift_hz_s is a shorthand for one drift range that holds
// at every FFT length.
void apply_setting(Settings& settings, std::string_view key, std::string_view value);

// Every setting, as a settings file that gives them back exactly.
std::string settings_text(const Settings& settings);

}  // namespace multibeam::io
