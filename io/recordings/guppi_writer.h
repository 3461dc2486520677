#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <memory>
#include <string>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

struct WrittenGuppi {
  std::int64_t samples = 0;  // of each stream; a few at the end are dropped to make blocks equal
  std::vector<std::string> warnings;
};

// Writes a recording as one GUPPI RAW file of 8-bit samples, with its beams as antennas. All cores
// share the work, and each reads a copy that `open` makes. Throws InputError for a recording that
// the format cannot hold, and as OutputFile does.
WrittenGuppi write_guppi(const std::function<std::unique_ptr<Recording>()>& open,
                         const std::filesystem::path& path, bool overwrite);

}  // namespace multibeam::io
