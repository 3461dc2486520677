#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "io/results/columns.h"
#include "io/results/run_record.h"

// One row at a time, in any layout: what files of detections and of candidates have in common.
// Each row passed in must be of the type that the layout's columns expect.
namespace multibeam::io {

// Of .h5 and .csv.json. It rises when an older program would misread a newer file.
inline constexpr int result_format_version = 1;

// Memory does not grow with the number of rows. The file appears, whole, in finish(); a writer that
// is dropped before then leaves nothing behind and an older file untouched.
class TableWriter {
 public:
  virtual ~TableWriter() = default;
  virtual void add(const Detection& row) = 0;
  void add(std::span<const Detection> rows) {
    for (const Detection& row : rows) add(row);
  }
  virtual void finish(const RunRecord& record, const BestSignals& best) = 0;
};

// What a file says before its rows are read.
struct TableFacts {
  std::string format;
  std::string name;  // of the layout that it was written in
  RunRecord record;  // empty for a .csv that has lost its .csv.json
  BestSignals best;
  std::vector<std::string> warnings;
};

class TableReader {
 public:
  virtual ~TableReader() = default;
  [[nodiscard]] virtual const TableFacts& facts() const = 0;
  [[nodiscard]] const RunRecord& record() const { return facts().record; }
  [[nodiscard]] const BestSignals& best() const { return facts().best; }
  // Fills a default-constructed row. False at the end.
  virtual bool read(Detection& row) = 0;
};

// Chooses the format by extension. `record` need only have its inputs' `info`: .sah and .dat start
// with facts about them. The layout must outlive the writer. Throws InputError if the format does
// not suit the inputs, or the file cannot be written, or it exists and `overwrite` is not set.
std::unique_ptr<TableWriter> create_table(const std::filesystem::path& path,
                                          const TableLayout& layout, const RunRecord& record,
                                          bool overwrite);

using Folders = std::vector<std::filesystem::path>;

// Chooses the reader by content. Either kind of file opens in detection_layout(), candidates as
// their strongest detections; facts().name tells which it is. A .dat table's filterbank is sought
// beside it and in `recording_folders`. The layout must outlive the reader. Throws InputError.
std::unique_ptr<TableReader> open_table(const std::filesystem::path& path,
                                        const TableLayout& layout = detection_layout(),
                                        const Folders& recording_folders = {});

}  // namespace multibeam::io
