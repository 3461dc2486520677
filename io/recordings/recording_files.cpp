#include "io/recordings/recording_files.h"

#include <set>

#include "io/error.h"
#include "io/recordings/format.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// The folder may also hold a run's own output, so only Digital RF's names count.
std::vector<fs::path> digital_rf_files(const fs::path& folder) {
  std::set<fs::path> files;
  std::error_code error;
  const auto options = fs::directory_options::follow_directory_symlink;
  for (fs::recursive_directory_iterator entry{folder, options, error}, end; !error && entry != end;
       entry.increment(error)) {
    constexpr int deepest = 3;  // channel/metadata/hour/file
    if (entry.depth() == deepest) entry.disable_recursion_pending();
    const std::string name = entry->path().filename().string();
    if (name.ends_with(".h5") && (name.find('@') != std::string::npos || name == "metadata.h5" ||
                                  name.ends_with("_properties.h5"))) {
      if (!name.starts_with("tmp.")) files.insert(entry->path());
    }
  }
  return {files.begin(), files.end()};
}

}  // namespace

std::vector<fs::path> files_of_recording(const fs::path& path) {
  std::error_code error;
  if (fs::is_directory(path, error)) return digital_rf_files(path);
  if (!fs::is_regular_file(path, error)) return {};
  const fs::path metadata = fs::path{path}.replace_extension(".sigmf-meta");
  const bool paired = path.extension() == ".sigmf-data" && fs::exists(metadata, error);
  const fs::path& first = paired ? metadata : path;
  std::set<fs::path> files{first};
  try {
    const Format* const format = format_of(first, {});
    if (format != nullptr && format->companions != nullptr) {
      for (const fs::path& file : format->companions(first, {})) {
        if (fs::is_regular_file(file, error)) files.insert(file);
      }
    }
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): opening it will say why
  }
  return {files.begin(), files.end()};
}

}  // namespace multibeam::io
