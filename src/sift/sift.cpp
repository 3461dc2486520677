#include "src/sift/sift.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/mask_file.h"
#include "io/protected_files.h"
#include "io/results/table.h"
#include "io/text.h"
#include "src/cutout/tables.h"
#include "src/scans/cadence.h"
#include "src/upgrade/results.h"
#include "src/upgrade/trials.h"

namespace multibeam::sift {
namespace {

namespace fs = std::filesystem;

void take_as_cadence(io::RunRecord& record, const Cadence& cadence,
                     std::vector<std::string>& warnings) {
  const scans::Roles roles = scans::roles_in_cadence(record, cadence.target);
  if (roles.may_be_swapped) {
    throw io::InputError{
        "a scan of this cadence could not be read, and may have been the first; name the target "
        "with `on`"};
  }
  if (!roles.warning.empty()) warnings.push_back(roles.warning);
  scans::mark_off_scans(roles, record);
}

io::RunRecord joint_record(const io::TableReader& on, const io::TableReader* off,
                           const std::optional<Cadence>& cadence,
                           std::vector<std::string>& warnings) {
  io::RunRecord record = on.record();
  if (cadence && off != nullptr) {
    throw io::InputError{"`cadence=true` finds the OFF scans itself; leave out `off`"};
  }
  if (cadence || (record.settings.cadence && off == nullptr))
    take_as_cadence(record, cadence.value_or(Cadence{}), warnings);
  if (off == nullptr) return upgrade::with_trials(std::move(record));
  for (io::InputRecord input : off->record().inputs) {
    const auto same_scan = [&](const io::InputRecord& other) {
      return !input.info.path.empty() && other.info.path == input.info.path &&
             other.info.start_time == input.info.start_time && other.searched == input.searched &&
             other.overrides.dataset == input.overrides.dataset;
    };
    if (std::ranges::any_of(on.record().inputs, same_scan)) {
      io::refuse_file(input.info.path,
                      "is both an ON and an OFF scan, which would flag everything; leave one out");
    }
    input.off_source = true;
    record.inputs.push_back(std::move(input));
  }
  return upgrade::with_trials(std::move(record));
}

// With the limits. Returns the note on those.
std::string add_notes(io::RunRecord& record, const Options& options,
                      std::vector<std::string>& warnings) {
  if (!options.mask.ranges().empty()) {
    record.notes.push_back(fmt::format("Masks cover {:.3g}% of the band.",
                                       100 * share_in(options.mask, searched_band(record))));
  }
  const Calibrations& given = options.calibrations;
  given.check();
  record.limits = limits_of(record, given);
  for (const io::Limit& each : record.limits) {
    const bool lacks_sefd = given.sefd_jy.is_given() && !each.sefd_jy;
    if (lacks_sefd || (given.distance_pc.is_given() && !each.distance_pc)) {
      warnings.push_back(fmt::format("{} is not in the table of {}", io::in_quotes(each.target),
                                     lacks_sefd ? "SEFDs" : "distances"));
    }
  }
  std::string limit =
      limit_text(record, given.of(record.limits.size() == 1 ? record.limits[0].target : ""));
  if (!limit.empty()) record.notes.push_back(limit);
  return limit;
}

// Returns the number of rows in ON scans.
std::int64_t sift_all(const io::RunRecord& record, io::TableReader& on, io::TableReader* off,
                      Options options, std::vector<std::string>& warnings,
                      const std::function<void(std::span<const io::Candidate>)>& take) {
  const std::function<void()> poll = options.poll;
  options.look_again = true;
  Sifter sifter{record, std::move(options)};
  constexpr std::int64_t rows_between_polls = 4096;
  std::int64_t rows = 0;
  std::int64_t count = 0;
  for (io::TableReader* reader : {&on, off}) {
    for (io::Detection row; reader != nullptr && reader->read(row); row = {}) {
      if (reader == off) row.input += static_cast<std::int32_t>(on.record().inputs.size());
      sifter.add({&row, 1});
      if (!record.inputs[row.input].off_source) ++count;
      if (poll && ++rows % rows_between_polls == 0) poll();
    }
  }
  sifter.finish(take);
  std::ranges::move(sifter.warnings(), std::back_inserter(warnings));
  return count;
}

std::unique_ptr<io::TableReader> open_detections(const std::vector<fs::path>& paths,
                                                 const Request& request,
                                                 std::vector<std::string>& warnings) {
  if (paths.size() == 1 && io::holds_candidates(paths.front())) {
    io::refuse_file(paths.front(),
                    "holds candidates already; sift the detections that `search` wrote");
  }
  std::unique_ptr<io::TableReader> reader =
      upgrade::open_results(paths, warnings, request.options.recording_folders);
  if (reader->record().inputs.empty()) {
    io::refuse_file(paths.front(),
                    "has no record of its run; keep a .csv file's .csv.json beside it");
  }
  return reader;
}

bool touches_a_band(const io::FrequencyRange& range, const io::RunRecord& record) {
  return std::ranges::any_of(record.inputs, [&](const io::InputRecord& input) {
    return std::ranges::any_of(input.info.center_frequency_hz, [&](double center_hz) {
      return range.low_hz <= center_hz + input.info.sample_rate_hz &&
             range.high_hz >= center_hz - input.info.sample_rate_hz;
    });
  });
}

}  // namespace

io::FrequencyMask read_masks(const std::vector<fs::path>& paths, const io::RunRecord& record,
                             std::vector<std::string>& warnings) {
  std::vector<io::FrequencyRange> all;
  for (const fs::path& path : paths) {
    const std::vector<io::FrequencyRange> ranges = io::read_mask_file(path);
    const auto touches_if_times = [&](double unit_hz) {
      constexpr double lowest_likely_hz = 1e5;
      return std::ranges::any_of(ranges, [&](const io::FrequencyRange& range) {
        return (unit_hz == 1 || range.high_hz < lowest_likely_hz) &&
               touches_a_band({range.low_hz * unit_hz, range.high_hz * unit_hz}, record);
      });
    };
    if (!touches_if_times(1)) {
      if (std::ranges::any_of(std::array{1e3, 1e6, 1e9}, touches_if_times)) {
        io::refuse_file(path,
                        "its numbers are read as Hz, and lie in the searched band only in a larger "
                        "unit; name the unit in the headings, as in low_mhz");
      }
      warnings.push_back(path.string() + ": no range is in the searched band");
    }
    all.insert(all.end(), ranges.begin(), ranges.end());
  }
  return io::FrequencyMask{std::move(all)};
}

io::CandidateList sift_results(io::TableReader& on, io::TableReader* off,
                               const std::optional<Cadence>& cadence, Options options,
                               std::vector<std::string>& warnings) {
  io::CandidateList list{.record = joint_record(on, off, cadence, warnings)};
  add_notes(list.record, options, warnings);
  sift_all(list.record, on, off, std::move(options), warnings, [&](auto some) {
    list.candidates.insert(list.candidates.end(), some.begin(), some.end());
  });
  return list;
}

Outcome sift_files(const Request& request) {
  constexpr std::size_t shown = 10;
  Outcome outcome;
  const auto on = open_detections(request.detections, request, outcome.warnings);
  const auto off =
      request.off.empty() ? nullptr : open_detections(request.off, request, outcome.warnings);
  io::RunRecord record = joint_record(*on, off.get(), request.cadence, outcome.warnings);
  if (off == nullptr && std::ranges::any_of(record.inputs, &io::InputRecord::off_source))
    outcome.scans = scans::scan_table(record);
  Options options = request.options;
  if (!request.masks.empty()) options.mask = read_masks(request.masks, record, outcome.warnings);
  options.recording_folders.push_back(request.detections.front().parent_path());
  outcome.limit = add_notes(record, options, outcome.warnings);
  for (const fs::path& mask : request.masks) record.masks.push_back(fs::absolute(mask));
  io::ProtectedFiles read{request.detections};
  for (const fs::path& path : request.off) read.add(path);
  for (const fs::path& path : request.masks) read.add(path);
  read.add(record, options.recording_folders);
  const auto writer = cutout::create_table(
      request.output, io::candidate_layout(), record, request.overwrite,
      {options.recording_folders, options.arrays,
       [&](const std::string& warning) { outcome.warnings.push_back(warning); }});

  std::unique_ptr<io::TableWriter> off_writer;
  if (!request.off_lines.empty()) {
    options.take_off_line = [&](const io::Candidate& line) {
      if (!off_writer)
        off_writer = io::create_table(request.off_lines, io::candidate_layout(), record, true);
      off_writer->add(line);
    };
  }
  const auto take = [&](std::span<const io::Candidate> some) {
    for (const io::Candidate& candidate : some) {
      writer->add(candidate);
      ++outcome.candidates;
      if (outcome.top.size() < shown) outcome.top.push_back(candidate);
      if (!candidate.flags.empty()) continue;
      ++outcome.clean;
      if (candidate.stands_out()) ++outcome.clean_and_significant;
    }
  };
  outcome.detections = sift_all(record, *on, off.get(), std::move(options), outcome.warnings, take);
  if (off_writer) off_writer->finish(record, {});
  writer->finish(record, on->best());
  return outcome;
}

}  // namespace multibeam::sift
