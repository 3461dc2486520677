#include "src/cli/log.h"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include <algorithm>
#include <string>

#include "src/cli/spelling.h"

namespace multibeam::log {
namespace {

void write(spdlog::level::level_enum level, std::string_view prefix, std::string_view message) {
  static spdlog::logger logger = [] {
    spdlog::logger made{"multibeam", std::make_shared<spdlog::sinks::stderr_sink_mt>()};
    made.set_pattern("%n: %v");
    return made;
  }();
  // Messages quote users' files, whose control characters must not reach the terminal.
  std::string line = std::string{prefix}.append(cli::in_flags(message));
  std::ranges::replace_if(
      line, [](unsigned char letter) { return letter < ' ' || letter == 0x7F; }, ' ');
  logger.log(level, spdlog::string_view_t{line});
}

}  // namespace

void info(std::string_view message) { write(spdlog::level::info, "", message); }
void warning(std::string_view message) { write(spdlog::level::warn, "warning: ", message); }
void error(std::string_view message) { write(spdlog::level::err, "error: ", message); }

}  // namespace multibeam::log
