#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "io/detection.h"

namespace multibeam::io {

namespace hdf5 {
class Group;
}

// What a stamp of voltages says of the recording that it was cut from.
struct StampOrigin {
  std::string signal;  // the signal_text() of its row
  double start_s = 0;  // of its first sample, since that recording's start
};

// Tells a row from those of any other samples, in digits that a spreadsheet keeps.
std::string signal_text(const Detection& row);

void write_origin(hdf5::Group& root, const StampOrigin& origin);

// Nothing for any other file.
std::optional<StampOrigin> origin_of_stamp(const std::filesystem::path& path);

}  // namespace multibeam::io
