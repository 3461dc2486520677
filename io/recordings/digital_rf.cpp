// Digital RF: a channel, a folder of channels, or one file of a channel.
#include <fmt/format.h>

#include <algorithm>

#include "io/recordings/combined.h"
#include "io/recordings/digital_rf_channel.h"
#include "io/recordings/format.h"
#include "io/text.h"

namespace multibeam::io {
namespace {

namespace fs = std::filesystem;

// Empty if the folder is not a channel. The second name is that of versions before 2.5.
fs::path properties_in(const fs::path& folder) {
  std::error_code error;
  if (fs::exists(folder / "drf_properties.h5", error)) return folder / "drf_properties.h5";
  const bool is_old =
      fs::exists(folder / "metadata.h5", error) && !dated_files(folder, "rf").empty();
  return is_old ? folder / "metadata.h5" : fs::path{};
}

std::vector<std::string> channels_in(const fs::path& folder) {
  std::vector<std::string> names;
  std::error_code error;
  for (const fs::path& entry : fs::directory_iterator{folder, error}) {
    if (!properties_in(entry).empty()) names.push_back(entry.filename().string());
  }
  std::ranges::sort(names);
  return names;
}

std::unique_ptr<Recording> open_channel(const fs::path& path, const fs::path& folder,
                                        const RecordingOverrides& overrides) {
  return open_digital_rf_channel(path, folder, hdf5::File::open(properties_in(folder)),
                                 dated_files(folder, "rf"), overrides);
}

// Its dataset repeats the properties.
std::unique_ptr<Recording> open_one_file(const fs::path& path,
                                         const RecordingOverrides& overrides) {
  const auto file = hdf5::File::open(path, overrides.allow_outside_links);
  const fs::path folder = fs::absolute(path).lexically_normal().parent_path().parent_path();
  return open_digital_rf_channel(path, folder, file.dataset("rf_data"), {{0, path}}, overrides);
}

bool looks_like_digital_rf(const Probe& probe) {
  if (probe.is_folder)
    return !properties_in(probe.path).empty() || !channels_in(probe.path).empty();
  const std::string name = probe.path.filename().string();
  return name == "drf_properties.h5" || (name.starts_with("rf@") && name.ends_with(".h5"));
}

std::unique_ptr<Recording> open_digital_rf(const fs::path& path,
                                           const RecordingOverrides& overrides) {
  if (path.filename() == "drf_properties.h5")
    return open_channel(path, fs::absolute(path).parent_path(), overrides);
  if (!fs::is_directory(path)) return open_one_file(path, overrides);
  if (!properties_in(path).empty()) return open_channel(path, path, overrides);
  std::vector<std::string> names = channels_in(path);
  if (overrides.dataset) {
    if (std::ranges::count(names, *overrides.dataset) == 0) {
      refuse_choice(path, fmt::format("has no channel {}", in_quotes(*overrides.dataset)), names);
    }
    names = {*overrides.dataset};
  }
  std::vector<NamedRecording> parts;
  parts.reserve(names.size());
  for (const std::string& name : names)
    parts.push_back({name, open_channel(path, path / name, overrides)});
  return combine_recordings(path, std::move(parts));
}

}  // namespace

extern const Format digital_rf_format{looks_like_digital_rf, open_digital_rf};

}  // namespace multibeam::io
