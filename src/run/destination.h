#pragma once

#include <filesystem>
#include <memory>
#include <optional>
#include <vector>

#include "io/results/results.h"
#include "src/run/shard.h"

namespace multibeam::run {

// Whether an output is a folder for one result per input, and not a file.
bool names_folder(const std::filesystem::path& output);

// Whether an output's format has room for every column, and for the run's record.
bool holds_whole_rows(const std::filesystem::path& output);

bool writes_hits(const Request& request);

// Empty if there is no output.
std::filesystem::path journal_path(const Request& request);

// The file or files that a run writes. It is made before the search, and checks then that it can.
class Destination {
 public:
  // `record` is as for io::create_result(). Throws io::InputError.
  Destination(const Request& request, const Search& search, const ShardTasks& shard,
              const io::RunRecord& record);

  // For each input in turn that has tasks in the shard: begin, add, end.
  void begin_input(const io::RunRecord& record, int input);
  void add(std::vector<io::Detection> rows);
  void end_input(const io::RunRecord& record, int input, io::BestSignals best, bool overflowed);
  void finish(const io::RunRecord& record, const io::BestSignals& best);

 private:
  [[nodiscard]] std::unique_ptr<io::TableWriter> create(const std::filesystem::path& path,
                                                        const io::RunRecord& record,
                                                        bool overwrite) const;

  frontend::Hardware hardware_;
  std::vector<std::filesystem::path> own_paths_;  // by input, if the output is a folder
  std::unique_ptr<io::TableWriter> writer_;
};

// What an earlier run left, if `request` asks to resume one that has already finished. Throws
// io::InputError if the output is that of another search.
std::optional<Outcome> finished_outcome(const Request& request, const Search& search,
                                        const ShardTasks& shard, const io::RunRecord& record);

}  // namespace multibeam::run
