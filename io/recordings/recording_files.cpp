#include "io/recordings/recording_files.h"

#include <set>

#include "io/error.h"
#include "io/hdf5/file.h"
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

// Opening a member notes the files that it leads to. The walk is bounded, as links can form a loop.
void add_linked_files(const fs::path& path, const RecordingOverrides& overrides,
                      std::set<fs::path>& files) {
  constexpr std::size_t most_visited = 2000;
  const hdf5::File file = hdf5::File::open(path, overrides.allow_outside_links);
  std::vector<std::string> names = file.members();
  if (overrides.dataset) names.insert(names.begin(), *overrides.dataset);
  for (std::size_t i = 0; i < std::min(names.size(), most_visited); ++i) {
    try {
      const auto group = file.find_group(names[i]);
      if (!group || names.size() >= most_visited) continue;
      for (const std::string& member : group->members()) names.push_back(names[i] + "/" + member);
    } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): it cannot be read from either
    }
  }
  for (const auto& [linked, size] : *file.handle().origin().sizes) files.insert(linked);
}

void add_files(const fs::path& path, const RecordingOverrides& overrides,
               std::set<fs::path>& files) {
  std::error_code error;
  if (!fs::is_regular_file(path, error)) return;
  const fs::path metadata = fs::path{path}.replace_extension(".sigmf-meta");
  const bool paired = path.extension() == ".sigmf-data" && fs::exists(metadata, error);
  const fs::path& first = paired ? metadata : path;
  files.insert(first);
  try {
    const Format* const format = format_of(first, {});
    if (format != nullptr && format->companions != nullptr) {
      for (const fs::path& file : format->companions(first, overrides)) {
        if (fs::is_regular_file(file, error)) files.insert(file);
      }
    }
    if (hdf5::is_hdf5(first)) add_linked_files(first, overrides, files);
  } catch (const InputError&) {  // NOLINT(bugprone-empty-catch): opening it will say why
  }
}

}  // namespace

std::vector<fs::path> files_of_recording(const fs::path& path,
                                         const RecordingOverrides& overrides) {
  std::error_code error;
  if (fs::is_directory(path, error)) return digital_rf_files(path);
  std::set<fs::path> files;
  add_files(path, overrides, files);
  for (const fs::path& part : overrides.later_parts) {
    add_files(path.parent_path() / part, overrides, files);
  }
  std::vector<fs::path> all{files.begin(), files.end()};
  if (overrides.beam_recipe) all.push_back(*overrides.beam_recipe);
  return all;
}

}  // namespace multibeam::io
