#include "src/cli/outputs.h"

#include <filesystem>

#include "io/output_file.h"
#include "io/recording.h"
#include "io/results/results.h"

namespace multibeam::cli {
namespace {

namespace fs = std::filesystem;

bool is_output(const Argument& argument) {
  return argument.option == "--output" || argument.option == "--profile-json" ||
         argument.option == "--plot";
}

void require_not_read(const fs::path& output, const Argument& other) {
  std::error_code ignored;
  if (!fs::is_regular_file(output, ignored)) return;
  io::require_distinct(other.value, output);
  const bool searched = !other.option.starts_with('-') || other.option == "--recording";
  if (!searched || !fs::is_directory(other.value, ignored) || io::is_result(output)) return;
  for (const fs::path& recording : io::list_recordings({other.value})) {
    io::require_distinct(recording, output);
  }
}

}  // namespace

void require_outputs_apart(const std::vector<Argument>& arguments) {
  for (const Argument& output : arguments) {
    if (!is_output(output)) continue;
    for (const Argument& other : arguments) {
      if (is_output(other)) continue;
      require_not_read(output.value, other);
      if (output.option != "--output") continue;
      for (const char* beside : {".json", ".journal"}) {
        require_not_read(output.value + beside, other);
      }
    }
  }
}

}  // namespace multibeam::cli
