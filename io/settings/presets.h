#pragma once

#include <string_view>

#include "io/settings/settings.h"

namespace multibeam::io {

inline constexpr std::string_view default_preset = "quick";

// quick, full or deep. Throws InputError for any other name.
Settings preset(std::string_view name);

// The commented TOML that the preset is read from.
std::string_view preset_text(std::string_view name);

}  // namespace multibeam::io
