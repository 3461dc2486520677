#pragma once

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "io/results/results.h"
#include "src/sift/sifter.h"

// Whole results in, candidates out. Bad input throws io::InputError. Nothing here prints.
namespace multibeam::sift {

// Tells ON from OFF among the scans themselves.
struct Cadence {
  std::string target;  // a source's name; if empty, the scans themselves decide
};

// `off` holds the OFF scans, if there are any; they are added to the record's inputs.
io::CandidateList sift_results(io::TableReader& on, io::TableReader* off,
                               const std::optional<Cadence>& cadence, Options options,
                               std::vector<std::string>& warnings);

// Refuses one whose numbers would reach the record's bands only in another unit.
io::FrequencyMask read_masks(const std::vector<std::filesystem::path>& paths,
                             const io::RunRecord& record, std::vector<std::string>& warnings);

struct Request {
  std::vector<std::filesystem::path> detections;
  std::vector<std::filesystem::path> off;
  std::vector<std::filesystem::path> masks;
  std::filesystem::path output;     // .h5, .csv, .dat or .hits
  std::filesystem::path off_lines;  // if it is named, for the lines that only OFF scans show
  bool overwrite = false;
  std::optional<Cadence> cadence;
  Options options;  // its mask is read from `masks`, if there are any
};

struct Outcome {
  std::int64_t detections = 0;  // without those of OFF scans
  std::int64_t candidates = 0;
  std::int64_t clean = 0;
  std::int64_t clean_and_significant = 0;  // with false_alarms under 0.01
  std::vector<io::Candidate> top;          // the first ten
  std::string scans;                       // of a cadence: a line on the role of each
  std::string limit;                       // a sentence; empty if it is not known
  std::vector<std::string> warnings;
};

Outcome sift_files(const Request& request);

}  // namespace multibeam::sift
