#include <algorithm>
#include <array>
#include <set>

#include "io/error.h"
#include "io/recipe_shelf.h"
#include "io/recordings/format.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

const Format* format_if_readable(const fs::path& path, const RecordingOverrides& overrides) {
  try {
    return format_of(path, overrides);
  } catch (const InputError&) {
    return nullptr;
  }
}

// So that a damaged recording is reported, not passed over.
bool is_named_like_recording(const fs::path& path) {
  constexpr auto endings = std::to_array<std::string_view>(
      {".h5",    ".hdf5", ".mat", ".sah",   ".wu",   ".wav",  ".raw",  ".fil",
       ".sigmf", ".iq",   ".bin", ".cfile", ".cf32", ".fc32", ".cs16", ".ci16",
       ".sc16",  ".cs8",  ".ci8", ".cu8",   ".vdif", ".dada", ".sdriq"});
  return std::ranges::count(endings, lower_case(path.extension().string())) > 0;
}

bool opens(const fs::path& path, const RecordingOverrides& overrides) {
  try {
    inspect_recording(path, overrides);
    return true;
  } catch (const InputError&) {
    return false;
  }
}

std::vector<fs::path> recordings_in(const fs::path& folder, const RecordingOverrides& overrides) {
  std::error_code error;
  if (fs::exists(folder / "drf_properties.h5", error)) return {folder};
  const bool is_recording = format_if_readable(folder, {}) != nullptr;
  if (is_recording && fs::exists(folder / "metadata.h5", error)) return {folder};
  const fs::directory_iterator entries{folder, error};
  if (error) return {folder};  // opening it will fail, and be reported

  std::vector<fs::path> found;
  for (const fs::path& entry : std::set<fs::path>{begin(entries), end(entries)}) {
    if (entry.filename().string().starts_with('.') || entry.extension() == ".journal" ||
        is_named_as_recipe(entry))
      continue;
    if (!fs::is_directory(entry, error)) {
      if (is_named_like_recording(entry) || format_if_readable(entry, {}) != nullptr)
        found.push_back(entry);
    } else if (!fs::is_symlink(entry, error)) {  // which could form a loop
      const std::vector<fs::path> inner = recordings_in(entry, overrides);
      found.insert(found.end(), inner.begin(), inner.end());
    } else if (format_if_readable(entry, {}) != nullptr) {
      found.push_back(entry);
    }
  }
  // Digital RF channels are one recording if nothing else lies among them and they fit together.
  const bool only_channels = std::ranges::all_of(found, [&](const fs::path& path) {
    return fs::is_directory(path, error) && fs::equivalent(path.parent_path(), folder, error) &&
           format_if_readable(path, {}) != nullptr;
  });
  if (is_recording && only_channels &&
      (found.size() == 1 || overrides.dataset || opens(folder, overrides)))
    return {folder};
  return found;
}

fs::path identity_of(const fs::path& path) {
  std::error_code error;
  const fs::path absolute = fs::absolute(path, error);
  return fs::weakly_canonical(absolute.parent_path(), error) / absolute.filename();
}

}  // namespace

std::vector<fs::path> list_recordings(const std::vector<fs::path>& paths,
                                      const RecordingOverrides& overrides) {
  std::vector<fs::path> found;
  for (const fs::path& path : paths) {
    std::error_code error;
    const std::vector<fs::path> inner =
        fs::is_directory(path, error) ? recordings_in(path, overrides) : std::vector{path};
    if (inner.empty()) refuse_file(path, "holds no recordings; name the files, or another folder");
    found.insert(found.end(), inner.begin(), inner.end());
  }
  if (found.size() == 1) return found;

  std::set<fs::path> taken;
  for (const fs::path& path : found) {
    const Format* format =
        taken.contains(identity_of(path)) ? nullptr : format_if_readable(path, overrides);
    if (format == nullptr || format->companions == nullptr) continue;
    for (const fs::path& companion : format->companions(path, overrides)) {
      if (identity_of(companion) != identity_of(path)) taken.insert(identity_of(companion));
    }
  }
  std::erase_if(found,
                [&](const fs::path& path) { return !taken.insert(identity_of(path)).second; });
  return found;
}

}  // namespace multibeam::io
