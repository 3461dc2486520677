#include "src/cli/recording_options.h"

#include <fmt/format.h>

#include "io/recordings/override_keys.h"
#include "io/text.h"
#include "src/cli/log.h"
#include "src/cli/spelling.h"

namespace multibeam::cli {

void add_recording_options(Command& command, io::RecordingOverrides& overrides) {
  for (const io::OverrideKey& key : io::override_keys) {
    if (const auto* field = std::get_if<bool io::RecordingOverrides::*>(&key.field)) {
      command.flag(flag_for(key.name), overrides.**field, std::string{key.help});
      continue;
    }
    command.option(
        flag_for(key.name), std::string{key.value_name},
        [&overrides, &key](const std::string& text) { io::apply_override(overrides, key, text); },
        std::string{key.help});
  }
}

void log_warnings(const io::RecordingInfo& info) {
  for (const std::string& warning : info.warnings) {
    log::warning(io::printable(fmt::format("{}: {}", info.path.string(), warning)));
  }
}

}  // namespace multibeam::cli
