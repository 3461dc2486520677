#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "src/run/search.h"

namespace multibeam::run {

// The files that hold a recording, as far as their names tell.
std::vector<std::filesystem::path> files_of(const std::filesystem::path& recording);

// A digest of all that decides a run's detections, one line for each thing that may change. Files
// count by their size and time of change.
std::string identity_of(const Search& search, const Request& request);

// "the settings changed", or empty if nothing did.
std::string change_between(const std::string& earlier_identity, const std::string& identity);

}  // namespace multibeam::run
