#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"
#include "src/cutout/input_files.h"
#include "src/cutout/part.h"

// A stamp is a small recording around a candidate, with every beam, that can be searched again.
namespace multibeam::cutout {

// The block around a row, and the frequencies that its track passes then, with room for the noise.
// Throws InputError if the row lacks its time or its track.
CutRequest surroundings(const io::Detection& row, const io::InputRecord& input);

struct Stamp {
  io::Detection row;
  std::filesystem::path path;
};

// Writes the surroundings of some rows of one input, with an array's antennas in place of its
// beams. Returns why any part could not be read.
std::set<std::string> write_stamps(const source::SourcePointer& source,
                                   const io::InputRecord& input, std::span<const Stamp> stamps,
                                   bool overwrite, frontend::Slicer& slicer);

struct StampsRequest {
  std::filesystem::path candidates;
  std::filesystem::path output;  // a folder, which is made if need be, or seticore's .stamps
  bool overwrite = false;
  std::size_t top = 20;
  // Where to seek recordings that have moved, besides the folder of `candidates`.
  std::vector<std::filesystem::path> recording_folders;
  InputFiles::Arrays arrays;
};

struct StampsOutcome {
  std::size_t written = 0;
  std::vector<std::string> warnings;  // for each recording that is missing, and each damaged part
};

// Throws InputError.
StampsOutcome write_stamps(const StampsRequest& request);

}  // namespace multibeam::cutout
