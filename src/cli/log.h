#pragma once

#include <string_view>

// One line each on standard error, with the options that it names spelled as flags. These wrap
// spdlog, which is slow to compile.
namespace multibeam::log {

void info(std::string_view message);
void warning(std::string_view message);
void error(std::string_view message);

}  // namespace multibeam::log
