#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <map>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/results/candidates.h"
#include "io/results/fingerprint.h"
#include "io/results/results.h"
#include "io/results/table.h"

// Several files as one result.
namespace multibeam::io {

namespace {

struct Part {
  std::filesystem::path path;
  RunRecord record;
  BestSignals best;
  std::vector<std::string> warnings;
  std::optional<std::vector<Detection>> rows;  // of a small file, to spare opening it again
};

// The shards of one search, by index.
using Run = std::map<int, Part>;

// Shards may have run on machines that mount a file elsewhere.
bool same_input(const InputRecord& a, const InputRecord& b, bool sharded) {
  if (sharded && !a.fingerprint.empty() && !b.fingerprint.empty()) {
    return change_between_copies(a.fingerprint, b.fingerprint).empty();
  }
  // SETI@home's results of different work units may name one file.
  if (piece_name(a.info) != piece_name(b.info)) return false;
  // Other programs' tables of different scans may name one file.
  if (a.info.path == b.info.path) {
    return a.info.format != hit_table_format || a.info.start_time == b.info.start_time;
  }
  return sharded && a.info.path.filename() == b.info.path.filename() &&
         a.info.samples == b.info.samples && a.info.start_time &&
         a.info.start_time == b.info.start_time;
}

// Each release may cut a filterbank into shards at other places.
bool are_cut_alike(const RunRecord& a, const RunRecord& b) {
  const auto is_power = [](const InputRecord& input) { return input.filterbank.has_value(); };
  return a.program_version == b.program_version || std::ranges::none_of(a.inputs, is_power);
}

bool same_run(const RunRecord& a, const RunRecord& b) {
  const bool sharded = a.shard.count > 1;
  // One recording may well be searched in two parts, by --time or --frequency.
  const auto same = [&](const InputRecord& x, const InputRecord& y) {
    return same_input(x, y, sharded) && (sharded || x.searched == y.searched);
  };
  return a.shard.count == b.shard.count && a.settings == b.settings &&
         (!sharded || are_cut_alike(a, b)) && std::ranges::equal(a.inputs, b.inputs, same);
}

// The places of the runs that a result may belong to, by its first input. Shards are filed under no
// path, since each machine may have its own.
using RunsByPath = std::map<std::string, std::vector<std::size_t>>;

void add_part(std::vector<Run>& runs, RunsByPath& filed, Part part) {
  const Shard shard = part.record.shard;
  if (shard.index < 0 || shard.index >= shard.count) {
    throw InputError{fmt::format("{}: there is no shard {}/{}; search it again", part.path.string(),
                                 shard.index, shard.count)};
  }
  const std::vector<InputRecord>& inputs = part.record.inputs;
  auto& places = filed[shard.count > 1 || inputs.empty() ? "" : inputs.front().info.path.string()];
  const auto place = std::ranges::find_if(places, [&](std::size_t other) {
    return same_run(runs[other].begin()->second.record, part.record);
  });
  const bool is_new = place == places.end();
  Run* run = is_new ? &runs.emplace_back() : &runs[*place];
  if (is_new) places.push_back(runs.size() - 1);
  if (const auto earlier = run->find(shard.index); earlier != run->end()) {
    const std::string what =
        shard.count > 1 ? fmt::format("shard {}/{}", shard.index, shard.count) : "the search";
    throw InputError{fmt::format("{}: {} is repeated, since {} holds it too; leave one out",
                                 part.path.string(), what, earlier->second.path.string())};
  }
  run->emplace(shard.index, std::move(part));
}

// Why a shard that looks like one of the missing is not.
std::string near_miss(const Run& run, const std::vector<Run>& runs) {
  const RunRecord& own = run.begin()->second.record;
  const auto name_of = [](const InputRecord& input) { return input.info.path.filename(); };
  for (const Run& other : runs) {
    const auto& [index, part] = *other.begin();
    if (run.contains(index) || part.record.shard.count != own.shard.count ||
        !std::ranges::equal(own.inputs, part.record.inputs, {}, name_of, name_of)) {
      continue;
    }
    if (!are_cut_alike(own, part.record)) {
      return fmt::format("; {} is from another release, which cuts a filterbank at other places",
                         part.path.string());
    }
    for (std::size_t input = 0; input < own.inputs.size(); ++input) {
      const std::string change = change_between_copies(own.inputs[input].fingerprint,
                                                       part.record.inputs[input].fingerprint);
      if (change.empty()) continue;
      return fmt::format("; {} is of another run, in which {}", part.path.string(), change);
    }
  }
  return {};
}

std::string missing_shards(const Run& run) {
  constexpr std::size_t most_named = 20;
  const Part& first = run.begin()->second;
  const int count = first.record.shard.count;
  const std::size_t missing = count - run.size();
  if (missing == 0) return "";
  std::vector<std::string> names;
  for (int index = 0; index < count && names.size() < most_named; ++index) {
    if (!run.contains(index)) names.push_back(fmt::format("{}/{}", index, count));
  }
  return fmt::format("{}: {} {}{} of its run {} missing, so the result is partial",
                     first.path.string(), missing == 1 ? "shard" : "shards", fmt::join(names, ", "),
                     missing > most_named ? fmt::format(" and {} more", missing - most_named) : "",
                     missing == 1 ? "is" : "are");
}

template <class Value>
void add_new(std::vector<Value>& values, const std::vector<Value>& more) {
  const auto old = std::ssize(values);
  for (const Value& value : more) {
    if (std::count(values.begin(), values.begin() + old, value) == 0) values.push_back(value);
  }
}

void add_shard(InputRecord& input, const InputRecord& shard) {
  if (input.info.sample_rate_hz == 0) input.info = shard.info;
  if (!input.filterbank) input.filterbank = shard.filterbank;
  input.carrier_trials += shard.carrier_trials;
  for (const Workload& workload : shard.workloads) {
    const auto known = std::ranges::find_if(
        input.workloads, [&](const Workload& other) { return same_plan(other, workload); });
    if (known == input.workloads.end()) {
      input.workloads.push_back(workload);
      continue;
    }
    known->blocks += workload.blocks;
    if (known->lengths.empty()) known->lengths = workload.lengths;
  }
  input.searched.insert(input.searched.end(), shard.searched.begin(), shard.searched.end());
  if (shard.filterbank) {
    // No two shards list the same part of one, and there may be too many to compare.
    std::ranges::copy(shard.not_searched, std::back_inserter(input.not_searched));
  } else {
    add_new(input.not_searched, shard.not_searched);
  }
  add_new(input.notes, shard.notes);
}

double score_of(const Detection& row) { return std::isnan(row.score) ? row.power : row.score; }

class CombinedReader final : public TableReader {
 public:
  CombinedReader(std::vector<Run>& runs, std::vector<std::string>& warnings,
                 Folders recording_folders)
      : facts_{.record = runs.front().begin()->second.record},
        recording_folders_{std::move(recording_folders)} {
    facts_.record.inputs.clear();
    for (Run& run : runs) {
      const auto first_input = static_cast<std::int32_t>(facts_.record.inputs.size());
      for (auto& [index, part] : run) {
        add(part, first_input);
        std::ranges::move(part.warnings, std::back_inserter(warnings));
      }
      if (std::string missing = missing_shards(run); !missing.empty()) {
        missing += near_miss(run, runs);
        // A lone shard stays that shard, and can still be joined to the others.
        if (run.size() > 1 || runs.size() > 1) facts_.record.notes.push_back(missing);
        warnings.push_back(std::move(missing));
      }
    }
    if (files_.size() > 1) facts_.record.shard = {};
  }

  [[nodiscard]] const TableFacts& facts() const override { return facts_; }

  // One file is open at a time, since a job array may leave thousands.
  bool read(Detection& row) override {
    for (; current_ < files_.size(); ++current_, reader_.reset(), next_row_ = 0) {
      File& file = files_[current_];
      if (!reader_ && !file.rows)
        reader_ = open_table(file.path, detection_layout(), recording_folders_);
      if (file.rows && next_row_ < file.rows->size()) {
        row = std::move((*file.rows)[next_row_++]);
      } else if (file.rows || !reader_->read(row)) {
        file.rows.reset();
        continue;
      }
      row.input += file.first_input;
      return true;
    }
    return false;
  }

 private:
  struct File {
    std::filesystem::path path;
    std::int32_t first_input = 0;
    std::optional<std::vector<Detection>> rows;
  };

  void add(Part& part, std::int32_t first_input) {
    files_.push_back({part.path, first_input, std::move(part.rows)});
    for (std::size_t input = 0; input < part.record.inputs.size(); ++input) {
      if (first_input + input == facts_.record.inputs.size()) {
        facts_.record.inputs.push_back(part.record.inputs[input]);
      } else {
        add_shard(facts_.record.inputs[first_input + input], part.record.inputs[input]);
      }
    }
    add_new(facts_.record.notes, part.record.notes);
    facts_.record.overflowed = facts_.record.overflowed || part.record.overflowed;
    for (const std::optional<Detection>& row : part.best) {
      if (!row) continue;
      std::optional<Detection>& best = facts_.best.at(index_of(row->kind));
      if (best && score_of(*best) >= score_of(*row)) continue;
      best.emplace(*row).input += first_input;
    }
  }

  TableFacts facts_;
  Folders recording_folders_;
  std::vector<File> files_;
  std::size_t current_ = 0;
  std::size_t next_row_ = 0;
  std::unique_ptr<TableReader> reader_;
};

std::vector<Part> open_parts(std::span<const std::filesystem::path> paths, bool to_be_joined,
                             const Folders& recording_folders) {
  std::vector<Part> parts;
  std::size_t rows_left_to_keep = to_be_joined ? 1 << 17 : 0;
  for (const std::filesystem::path& path : paths) {
    const std::unique_ptr<TableReader> reader =
        open_table(path, detection_layout(), recording_folders);
    const TableFacts& facts = reader->facts();
    if (to_be_joined && facts.name == candidate_layout().name) {
      refuse_file(path,
                  "holds candidates already, which cannot be joined; sift the detections together");
    }
    if (to_be_joined && facts.record.inputs.empty()) {
      throw InputError{
          fmt::format("{}: has no record of its run, so it cannot be joined to others; "
                      "keep a .csv file's .csv.json beside it",
                      path.string())};
    }
    std::vector<Detection> rows;
    for (Detection row; rows_left_to_keep > 0 && reader->read(row); row = {}, --rows_left_to_keep) {
      rows.push_back(std::move(row));
    }
    Part& part = parts.emplace_back(Part{path, facts.record, facts.best, facts.warnings});
    if (rows_left_to_keep > 0) part.rows = std::move(rows);
  }
  return parts;
}

}  // namespace

std::unique_ptr<TableReader> open_results(const std::vector<std::filesystem::path>& paths,
                                          std::vector<std::string>& warnings,
                                          const Folders& recording_folders) {
  if (paths.empty()) throw InputError{"name at least one file of detections"};
  // Parsing the records takes most of the time that a job array's thousands of files need.
  constexpr std::size_t least_files_a_thread = 256, most_threads = 4;
  const std::size_t threads =
      std::clamp<std::size_t>(paths.size() / least_files_a_thread, 1, most_threads);
  std::vector<std::future<std::vector<Part>>> shares;
  for (std::size_t thread = 0; thread < threads; ++thread) {
    const std::span share{paths.begin() + thread * paths.size() / threads,
                          paths.begin() + (thread + 1) * paths.size() / threads};
    shares.push_back(std::async(threads > 1 ? std::launch::async : std::launch::deferred,
                                open_parts, share, paths.size() > 1, recording_folders));
  }
  std::vector<Run> runs;
  RunsByPath filed;
  for (auto& share : shares) {
    for (Part& part : share.get()) add_part(runs, filed, std::move(part));
  }
  return std::make_unique<CombinedReader>(runs, warnings, recording_folders);
}

}  // namespace multibeam::io
