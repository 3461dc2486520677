#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "io/recordings/digital_rf_folder.h"

namespace multibeam::io {

// The samples in `files` of the channel in `folder`. `path` is what the user named.
std::unique_ptr<Recording> open_digital_rf_channel(const std::filesystem::path& path,
                                                   const std::filesystem::path& folder,
                                                   const hdf5::Object& properties,
                                                   std::vector<DatedFile> files,
                                                   const RecordingOverrides& overrides);

}  // namespace multibeam::io
