#pragma once

#include <optional>
#include <string_view>

#include "io/input_file.h"

namespace multibeam::io {

// A format that is not read. Its headers would pass for samples in a file of bare IQ.
struct ForeignFormat {
  std::string_view name;
  std::string_view advice;
};

std::optional<ForeignFormat> foreign_format_of(const InputFile& file);

}  // namespace multibeam::io
