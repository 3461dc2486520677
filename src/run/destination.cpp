#include "src/run/destination.h"

#include <fmt/core.h>

#include <algorithm>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/output_file.h"
#include "src/run/coverage.h"
#include "src/run/identity.h"

namespace multibeam::run {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

// By input; empty for one that this run does not write.
std::vector<fs::path> unit_paths(const fs::path& folder, const Search& search,
                                 const ShardTasks& shard) {
  std::vector<fs::path> paths(search.sources().size());
  std::set<fs::path> taken;
  for (std::int64_t id = 0; id < search.tasks(); id = search.batch_end(id)) {
    const int input = search.task(id).input;
    if (id > 0 && search.task(id - 1).input == input) continue;
    const fs::path path =
        folder / search.sources()[input].record.info.path.filename().replace_extension(".sah");
    if (!taken.insert(path).second) {
      io::refuse_file(path, "two work units have this name; search them into different folders");
    }
    if (shard.writes(id)) paths[input] = path;
  }
  return paths;
}

io::RunRecord record_of_unit(const io::RunRecord& record, int input) {
  const io::InputRecord& unit = record.inputs[input];
  return {.program_version = record.program_version,
          .command = record.command,
          .device = record.device,
          .preset = record.preset,
          .settings = unit.workloads.empty() ? record.settings : unit.workloads.front().settings,
          .inputs = {unit}};
}

void require_not_an_input(const fs::path& output, const Search& search) {
  if (!is_there(output)) return;
  for (const Source& source : search.sources()) io::require_distinct(source.input.path, output);
}

bool is_newer_than_inputs(const fs::path& output, const Search& search) {
  const auto written = fs::last_write_time(output);
  return std::ranges::all_of(search.sources(), [&](const Source& source) {
    return std::ranges::all_of(files_of(source.input.path), [&](const fs::path& file) {
      std::error_code missing;
      return fs::last_write_time(file, missing) <= written;
    });
  });
}

bool is_same_search(const io::RunRecord& earlier, const io::RunRecord& now) {
  const auto same_input = [](const io::InputRecord& first, const io::InputRecord& second) {
    return first.info.path.filename() == second.info.path.filename() &&
           first.info.samples == second.info.samples &&
           first.info.sample_rate_hz == second.info.sample_rate_hz &&
           first.info.center_frequency_hz == second.info.center_frequency_hz;
  };
  return earlier.settings == now.settings && earlier.shard == now.shard &&
         earlier.notes == now.notes && std::ranges::equal(earlier.inputs, now.inputs, same_input);
}

}  // namespace

bool names_folder(const fs::path& output) {
  std::error_code ignored;
  if (output.empty()) return false;
  return fs::is_directory(output, ignored) || (!output.has_extension() && !is_there(output));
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
    require_not_an_input(request.output, search);
    writer_ = io::create_result(request.output, record, overwrite);
    return;
  }
  unit_paths_ = unit_paths(request.output, search, shard);
  std::error_code error;
  fs::create_directory(request.output, error);
  if (error) io::refuse_file(request.output, "the folder cannot be made (" + error.message() + ")");
  for (int input = 0; input < std::ssize(unit_paths_); ++input) {
    if (unit_paths_[input].empty()) continue;
    require_not_an_input(unit_paths_[input], search);
    io::create_result(unit_paths_[input], record_of_unit(record, input), overwrite).reset();
  }
}

void Destination::begin_input(const io::RunRecord& record, int input) {
  if (unit_paths_.empty()) return;
  if (unit_paths_[input].empty()) {
    throw io::InputError{
        "a work unit cannot be split among shards; give `output` a .h5 or .csv file"};
  }
  writer_ = io::create_result(unit_paths_[input], record_of_unit(record, input), true);
}

void Destination::add(std::vector<io::Detection> rows) {
  if (!unit_paths_.empty()) {
    for (io::Detection& row : rows) row.input = 0;
  }
  if (writer_) writer_->add(rows);
}

void Destination::end_input(const io::RunRecord& record, int input, io::BestSignals best,
                            bool overflowed) {
  if (unit_paths_.empty()) return;
  for (std::optional<io::Detection>& row : best) {
    if (row) row->input = 0;
  }
  io::RunRecord own = record_of_unit(record, input);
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
  if (names_folder(request.output)) outputs = unit_paths(request.output, search, shard);
  std::erase(outputs, fs::path{});
  if (outputs.empty() || !std::ranges::all_of(outputs, is_there)) return std::nullopt;

  Outcome outcome{.record = record, .already_done = true};
  const fs::path extension = outputs.front().extension();
  const bool keeps_record = extension != ".sah" && extension != ".dat";
  if (keeps_record) outcome.record = io::open_result(outputs.front())->record();
  if (!is_same_search(outcome.record, record) || !is_newer_than_inputs(outputs.front(), search)) {
    io::refuse_file(
        outputs.front(),
        "is finished, but the input or the settings have changed since; add `overwrite=true` to "
        "search again");
  }
  outcome.damaged = has_damage(outcome.record);
  return outcome;
}

}  // namespace multibeam::run
