#pragma once

#include <string>
#include <string_view>

namespace multibeam::cli {

// The flag for an option of the library: "--sample-rate" for "sample_rate_hz".
std::string flag_for(std::string_view name);

// The library's messages name an option in backticks, as in `memory`, `device=cpu` and
// `overwrite=true`. This gives --memory, --device cpu and --force.
std::string in_flags(std::string_view message);

}  // namespace multibeam::cli
