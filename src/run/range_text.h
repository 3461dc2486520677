#pragma once

#include <string_view>

#include "src/run/request.h"

// "LOW:HIGH", where either end may be left out, and a unit after HIGH alone serves both. Both throw
// io::InputError.
namespace multibeam::run {

Range parse_frequency_range(std::string_view text);  // 1420.3:1420.5MHz
Range parse_time_range(std::string_view text);       // 90:5min

// For fingerprints, which must not change.
std::string text_of(const std::optional<Range>& range);

}  // namespace multibeam::run
