#pragma once

#include <filesystem>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

// Every file that reading the recording at `path` draws on, each once and in a fixed order: its
// metadata, its later parts, and what it links to. Anything else gives just itself.
std::vector<std::filesystem::path> files_of_recording(const std::filesystem::path& path,
                                                      const RecordingOverrides& overrides = {});

}  // namespace multibeam::io
