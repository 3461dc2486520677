#include "src/run/destination.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <set>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/recordings/limits.h"
#include "io/results/fingerprint.h"
#include "io/seticore/messages.h"
#include "io/text.h"
#include "src/cutout/tables.h"
#include "src/run/coverage.h"
#include "src/upgrade/journal2_texts.h"

namespace multibeam::run {
namespace {

namespace fs = std::filesystem;

bool is_there(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(path, ignored);
}

std::string format_asked(const Request& request) {
  std::string format = io::lower_case(io::trim(request.format));
  if (format.starts_with('.')) format.erase(0, 1);
  constexpr std::array<std::string_view, 6> known{"", "h5", "csv", "dat", "hits", "sah"};
  if (std::ranges::count(known, format) == 0)
    throw io::InputError{"`format` is h5, csv, dat, hits or sah, not " + io::in_quotes(format)};
  return format;
}

// GUPPI's first file stands for all that follow it, and each stamp of a file is an input.
std::string result_name(const Source& source, const std::string& format) {
  const io::RecordingInfo& info = source.record.info;
  fs::path name = info.path.has_filename() ? info.path.stem() : info.path.parent_path().filename();
  if (io::lower_case(info.path.extension().string()) == ".raw" && name.extension() == ".0000")
    name = name.stem();
  if (io::seticore::is_stamps_file(info.path)) name += "." + source.overrides.dataset.value_or("0");
  const char* usual = info.work_unit ? "sah" : "h5";
  return name.string() + "." + (format.empty() ? usual : format);
}

// By input; empty for one that this run does not write.
std::vector<fs::path> own_paths(const Request& request, const Search& search,
                                const ShardTasks& shard) {
  const std::string format = format_asked(request);
  std::vector<fs::path> paths(search.sources().size());
  std::set<fs::path> taken;
  for (std::int64_t id = 0; id < search.tasks(); id = search.batch_end(id)) {
    const int input = search.task(id).input;
    if (id > 0 && search.task(id - 1).input == input) continue;
    const fs::path path = request.output / result_name(search.sources()[input], format);
    if (!taken.insert(path).second) {
      io::refuse_file(path, "two inputs have this name; search them into different folders");
    }
    if (shard.writes(id)) paths[input] = path;
  }
  return paths;
}

io::RunRecord record_of_input(const io::RunRecord& record, int input) {
  const io::InputRecord& one = record.inputs[input];
  const bool has_own_settings = one.info.work_unit && !one.workloads.empty();
  return {.program_version = record.program_version,
          .command = record.command,
          .device = record.device,
          .preset = record.preset,
          .settings = has_own_settings ? one.workloads.front().settings : record.settings,
          .inputs = {one},
          .notes = record.notes};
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
  return !names_folder(output) && ending != ".sah" && ending != ".dat" &&
         !io::seticore::is_hits_file(output);
}

bool writes_hits(const Request& request) {
  return io::seticore::is_hits_file(request.output) || format_asked(request) == "hits";
}

fs::path journal_path(const Request& request) {
  if (request.output.empty()) return {};
  if (!names_folder(request.output)) return request.output.string() + ".journal";
  return request.output / (request.shard.count > 1
                               ? fmt::format("multibeam.{}.journal", request.shard.index)
                               : "multibeam.journal");
}

Destination::Destination(const Request& request, const Search& search, const ShardTasks& shard,
                         const io::RunRecord& record)
    : hardware_{search.plan().limits.for_cutting()} {
  if (request.output.empty()) return;
  // The run that is resumed either had leave to overwrite, or wrote the file itself.
  const bool overwrite = request.overwrite || (request.resume && is_there(journal_path(request)));
  if (!names_folder(request.output)) {
    if (const std::string format = format_asked(request);
        !format.empty() && io::lower_case(request.output.extension().string()) != "." + format) {
      io::refuse_file(request.output,
                      "its ending is not the `format`; name a folder, or leave that out");
    }
    writer_ = create(request.output, record, overwrite);
    return;
  }
  if (record.settings.cadence)
    io::refuse_file(request.output, "a cadence's search gives one result; name a file for it");
  own_paths_ = own_paths(request, search, shard);
  std::error_code error;
  fs::create_directories(request.output, error);
  if (error) io::refuse_file(request.output, "the folder cannot be made (" + error.message() + ")");
  for (int input = 0; input < std::ssize(own_paths_); ++input) {
    if (own_paths_[input].empty()) continue;
    create(own_paths_[input], record_of_input(record, input), overwrite).reset();
  }
}

void Destination::begin_input(const io::RunRecord& record, int input) {
  if (own_paths_.empty()) return;
  writer_ = create(own_paths_[input], record_of_input(record, input), true);
}

// A caller may delete a recording once its search has succeeded, so its hits must have their
// pixels.
std::unique_ptr<io::TableWriter> Destination::create(const fs::path& path,
                                                     const io::RunRecord& record,
                                                     bool overwrite) const {
  const auto is_file = [](const io::InputRecord& input) {
    return io::is_file_format(input.info.format);
  };
  cutout::PixelSources sources{.hardware = hardware_};
  if (std::ranges::all_of(record.inputs, is_file))
    sources.warn = [](const std::string& warning) { throw io::MachineError{warning}; };
  return cutout::create_table(path, io::detection_layout(), record, overwrite, std::move(sources));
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
  if (by_input) outputs = own_paths(request, search, shard);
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
      const io::RunRecord earlier = io::open_table(output)->record();
      change = change_between(earlier, by_input ? record_of_input(record, input) : record);
      if (!by_input) outcome.record = earlier;
      outcome.damaged |= has_damage(earlier);
    } else if (io::seticore::is_hits_file(output)) {
      change = "a .hits file cannot show that nothing changed";
    } else {
      change = change_since_mark(output, by_input ? record_of_input(record, input) : record);
    }
    if (change.empty()) continue;
    io::refuse_file(output,
                    "is finished, but " + change + " since; add `overwrite=true` to search again");
  }
  outcome.damaged |= has_damage(outcome.record);
  return outcome;
}

}  // namespace multibeam::run
