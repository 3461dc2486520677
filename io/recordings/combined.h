#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

struct NamedRecording {
  std::string name;
  std::unique_ptr<Recording> recording;
};

// Recordings of one sample rate, such as the channels in a Digital RF folder, as one. They are
// lined up by their start times, and each has NaN where only others have samples. They become beams
// if they have the same centre frequencies, and channels if not. Throws an InputError about `path`
// if they do not fit together.
std::unique_ptr<Recording> combine_recordings(const std::filesystem::path& path,
                                              std::vector<NamedRecording> parts);

}  // namespace multibeam::io
