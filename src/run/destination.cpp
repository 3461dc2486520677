#include "src/run/destination.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recordings/limits.h"
#include "io/results/fingerprint.h"
#include "io/text.h"
#include "src/run/coverage.h"
#include "src/upgrade/journal2_texts.h"

namespace multibeam::run {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// By input; empty for one that this run does not write.
std::vector<fs::path> own_paths(const fs::path& folder, const Search& search,
                                const ShardTasks& shard) {
  std::vector<fs::path> paths(search.sources().size());
  std::set<fs::path> taken;
  for (std::int64_t id = 0; id < search.tasks(); id = search.batch_end(id)) {
    const int input = search.task(id).input;
    if (id > 0 && search.task(id - 1).input == input) continue;
    const fs::path path =
        folder / search.sources()[input].record.info.path.filename().replace_extension(".sah");
    if (!taken.insert(path).second) {
      io::refuse_file(path, "two inputs have this name; search them into different folders");
    }
    if (shard.writes(id)) paths[input] = path;
  }
  return paths;
}

io::RunRecord record_of_input(const io::RunRecord& record, int input) {
  const io::InputRecord& one = record.inputs[input];
  return {.program_version = record.program_version,
          .command = record.command,
          .device = record.device,
          .preset = record.preset,
          .settings = one.workloads.empty() ? record.settings : one.workloads.front().settings,
          .inputs = {one}};
}

// A result from before fingerprints is known by its record.
std::string change_between(const io::InputRecord& earlier, const io::InputRecord& now) {
  if (!earlier.fingerprint.empty()) return io::change_between(earlier.fingerprint, now.fingerprint);
  const bool same = upgrade::journal2_text(earlier.info, earlier.overrides) ==
                    upgrade::journal2_text(now.info, now.overrides);
  return same ? "" : "the way to read " + now.info.path.filename().string() + " changed";
}

std::string change_between(const io::RunRecord& earlier, const io::RunRecord& now) {
  if (earlier.inputs.size() != now.inputs.size()) return "the number of inputs changed";
  for (std::size_t input = 0; input < now.inputs.size(); ++input) {
    std::string change = change_between(earlier.inputs[input], now.inputs[input]);
    if (!change.empty()) return change;
  }
  if (earlier.settings != now.settings) return "the settings changed";
  if (earlier.shard != now.shard) return "the shard changed";
  const bool dated = earlier.inputs.front().fingerprint.empty();
  return dated && earlier.notes != now.notes ? "the selection changed" : "";
}

// For .sah and .dat. One from before fingerprints has no mark, and is taken on trust.
std::string change_since_mark(const fs::path& output, const io::RunRecord& now) {
  const std::string head =
      io::InputFile{output}.read_up_to(0, io::limits::work_unit_header_bytes + 4096);
  const bool same = head.find(io::mark_prefix) == std::string::npos ||
                    head.find(io::fingerprint_mark(now)) != std::string::npos;
  return same ? "" : "an input, an override, the selection or the settings changed";
}

}  // namespace

bool names_folder(const fs::path& output) {
  std::error_code ignored;
  if (output.empty()) return false;
  return fs::is_directory(output, ignored) || (!output.has_extension() && !is_there(output));
}

bool holds_whole_rows(const fs::path& output) {
  const std::string ending = io::lower_case(output.extension().string());
  return !names_folder(output) && ending != ".sah" && ending != ".dat" && ending != ".hits";
}

fs::path journal_path(const Request& request) {
  if (request.output.empty()) return {};
  if (!names_folder(request.output)) return request.output.string() + ".journal";
  return request.output / (request.shard.count > 1
                               ? fmt::format("multibeam.{}.journal", request.shard.index)
                               : "multibeam.journal");
}

Destination::Destination(const Request& request, const Search& search, const ShardTasks& shard,
                         const io::RunRecord& record) {
  if (request.output.empty()) return;
  // The run that is resumed either had leave to overwrite, or wrote the file itself.
  const bool overwrite = request.overwrite || (request.resume && is_there(journal_path(request)));
  if (!names_folder(request.output)) {
    writer_ = io::create_result(request.output, record, overwrite);
    return;
  }
  own_paths_ = own_paths(request.output, search, shard);
  std::error_code error;
  fs::create_directory(request.output, error);
  if (error) io::refuse_file(request.output, "the folder cannot be made (" + error.message() + ")");
  for (int input = 0; input < std::ssize(own_paths_); ++input) {
    if (own_paths_[input].empty()) continue;
    io::create_result(own_paths_[input], record_of_input(record, input), overwrite).reset();
  }
}

void Destination::begin_input(const io::RunRecord& record, int input) {
  if (own_paths_.empty()) return;
  if (own_paths_[input].empty()) {
    throw io::InputError{
        "an input's .sah cannot be split among shards; give `output` a .h5 or .csv file"};
  }
  writer_ = io::create_result(own_paths_[input], record_of_input(record, input), true);
}

void Destination::add(std::vector<io::Detection> rows) {
  if (!own_paths_.empty()) {
    for (io::Detection& row : rows) row.input = 0;
  }
  if (writer_) writer_->add(rows);
}

void Destination::end_input(const io::RunRecord& record, int input, io::BestSignals best,
                            bool overflowed) {
  if (own_paths_.empty()) return;
  for (std::optional<io::Detection>& row : best) {
    if (row) row->input = 0;
  }
  io::RunRecord own = record_of_input(record, input);
  own.overflowed = overflowed;
  std::exchange(writer_, nullptr)->finish(own, best);
}

void Destination::finish(const io::RunRecord& record, const io::BestSignals& best) {
  if (writer_) std::exchange(writer_, nullptr)->finish(record, best);
}

std::optional<Outcome> finished_outcome(const Request& request, const Search& search,
                                        const ShardTasks& shard, const io::RunRecord& record) {
  if (!request.resume || request.overwrite || is_there(journal_path(request))) return std::nullopt;
  std::vector<fs::path> outputs{request.output};
  const bool by_input = names_folder(request.output);
  if (by_input) outputs = own_paths(request.output, search, shard);
  const auto is_done = [](const fs::path& path) { return path.empty() || is_there(path); };
  if (std::ranges::all_of(outputs, &fs::path::empty) || !std::ranges::all_of(outputs, is_done)) {
    return std::nullopt;
  }

  Outcome outcome{.record = record, .already_done = true};
  for (int input = 0; input < std::ssize(outputs); ++input) {
    const fs::path& output = outputs[input];
    if (output.empty()) continue;
    std::string change;
    if (holds_whole_rows(output)) {
      outcome.record = io::open_table(output)->record();
      change = change_between(outcome.record, record);
    } else if (io::lower_case(output.extension().string()) == ".hits") {
      change = "a .hits file cannot show that nothing changed";
    } else {
      change = change_since_mark(output, by_input ? record_of_input(record, input) : record);
    }
    if (change.empty()) continue;
    io::refuse_file(output,
                    "is finished, but " + change + " since; add `overwrite=true` to search again");
  }
  outcome.damaged = has_damage(outcome.record);
  return outcome;
}

}  // namespace multibeam::run
