#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/detection.h"
#include "io/results/run_record.h"
#include "io/results/table.h"

// Files of detections: .h5, .csv (with .csv.json beside it), .sah, and turboSETI's .dat.
namespace multibeam::io {

// create_table() for detections.
std::unique_ptr<TableWriter> create_result(const std::filesystem::path& path,
                                           const RunRecord& record, bool overwrite);

// Whether the file holds detections or candidates, as opposed to a recording or anything else.
bool is_result(const std::filesystem::path& path);

// A whole result in memory.
struct Result {
  RunRecord record;
  std::vector<Detection> detections;
  BestSignals best;
};

Result read_result(TableReader& reader);
Result read_result(const std::filesystem::path& path);
void write_result(const std::filesystem::path& path, const Result& result, bool overwrite);

// Several files as one result. The shards of a run become that run again, and other runs add their
// inputs, with Detection::input numbered to match. A shard or file given twice throws InputError; a
// missing shard is named in `warnings` and in the record's notes.
std::unique_ptr<TableReader> open_results(const std::vector<std::filesystem::path>& paths,
                                          std::vector<std::string>& warnings,
                                          const Folders& recording_folders = {});

// Writes all the reader's rows, and finishes.
void copy_table(TableReader& reader, TableWriter& writer);

}  // namespace multibeam::io
