#pragma once

#include <filesystem>
#include <memory>
#include <vector>

#include "io/recording.h"

// A recorder may start a new file every few minutes or gigabytes, and lose no sample between them.
namespace multibeam::io {

struct RecordingParts {
  std::filesystem::path first;
  std::vector<std::filesystem::path> later;  // for RecordingOverrides::later_parts
};

// Groups the files that are alike and follow on in time. Any other file is a group of its own.
// Groups keep the order of their first files.
std::vector<RecordingParts> group_parts(const std::vector<std::filesystem::path>& paths,
                                        const RecordingOverrides& overrides);

// `first` and then overrides.later_parts as one recording, of which few files are open at a time.
std::unique_ptr<Recording> join_parts(std::unique_ptr<Recording> first,
                                      const RecordingOverrides& overrides);

}  // namespace multibeam::io
