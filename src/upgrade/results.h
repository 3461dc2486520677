#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "io/results/table.h"

// Opens the results of any release, with what earlier ones left out of their rows.
namespace multibeam::upgrade {

// Detections, which are joined as by io::open_results, or one file of candidates. facts().name
// tells which, and so the type of row that read() needs.
std::unique_ptr<io::TableReader> open_results(const std::vector<std::filesystem::path>& paths,
                                              std::vector<std::string>& warnings,
                                              const io::Folders& recording_folders = {});

}  // namespace multibeam::upgrade
