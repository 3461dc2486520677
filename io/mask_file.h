#pragma once

#include <filesystem>
#include <vector>

#include "io/frequency_mask.h"

namespace multibeam::io {

// A CSV file of one frequency range a row; docs/sift.md lists the forms. Throws InputError.
std::vector<FrequencyRange> read_mask_file(const std::filesystem::path& path);

}  // namespace multibeam::io
