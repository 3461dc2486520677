#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include "src/cutout/input_files.h"

// Candidates to one HTML page that needs nothing else. Bad input throws io::InputError.
namespace multibeam::report {

struct Request {
  std::filesystem::path candidates;
  std::filesystem::path output;
  bool overwrite = false;
  std::size_t top = 20;  // candidates that get pictures
  // Where to seek recordings that have moved, besides the folder of `candidates`.
  std::vector<std::filesystem::path> recording_folders;
  // Called often. What it throws stops the work. Optional.
  std::function<void()> poll;
  cutout::InputFiles::Arrays arrays;
};

struct Outcome {
  std::size_t listed = 0;
  std::size_t pictured = 0;
  std::vector<std::string> warnings;
};

Outcome write_report(const Request& request);

}  // namespace multibeam::report
