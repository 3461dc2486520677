#pragma once

#include <string_view>

#include "io/settings/settings.h"

namespace multibeam::io {

inline constexpr std::string_view default_preset = "quick";

// What turns any settings into the search of SETI@home, and of the journals of version 2.
inline constexpr std::string_view no_follow_up =
    "whole_scan_s = 0\nfalse_alarms = 0\nmax_curvature_hz_s2 = 0\nfollow_ups = 0\n"
    "extra_doublings = 0";

// quick, full or deep. Throws InputError for any other name.
Settings preset(std::string_view name);

// The commented TOML that the preset is read from.
std::string_view preset_text(std::string_view name);

}  // namespace multibeam::io
