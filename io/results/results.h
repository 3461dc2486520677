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

// Memory does not grow with the number of rows. The file appears, whole, in finish(); a writer that
// is dropped before then leaves nothing behind and an older file untouched.
class ResultWriter {
 public:
  virtual ~ResultWriter() = default;
  virtual void add(std::span<const Detection> rows) = 0;
  virtual void finish(const RunRecord& record, const BestSignals& best) = 0;
};

// Chooses the format by extension. `record` need only have its inputs' `info`: .sah and .dat start
// with facts about them. Throws InputError if the format does not suit the inputs, or the file
// cannot be written, or it exists and `overwrite` is not set.
std::unique_ptr<ResultWriter> create_result(const std::filesystem::path& path,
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

// Detections, or one file of candidates, to the format of `output`. Returns the warnings.
std::vector<std::string> convert_results(const std::vector<std::filesystem::path>& inputs,
                                         const std::filesystem::path& output, bool overwrite);

}  // namespace multibeam::io
