#include "src/sift/sift.h"

#include <algorithm>
#include <utility>

#include "io/error.h"
#include "io/input_file.h"
#include "io/mask_file.h"
#include "io/output_file.h"
#include "io/results/table.h"
#include "io/text.h"
#include "src/upgrade/trials.h"

namespace multibeam::sift {
namespace {

namespace fs = std::filesystem;

io::RunRecord joint_record(const io::ResultReader& on, const io::ResultReader* off) {
  io::RunRecord record = on.record();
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

// Returns the number of rows.
std::int64_t feed(Sifter& sifter, io::ResultReader& reader, std::size_t first_input,
                  const std::function<void()>& poll) {
  std::int64_t count = 0;
  for (std::vector<io::Detection> rows; !(rows = reader.next()).empty();) {
    for (io::Detection& row : rows) row.input += static_cast<std::int32_t>(first_input);
    sifter.add(rows);
    count += std::ssize(rows);
    if (poll) poll();
  }
  return count;
}

std::int64_t feed_all(Sifter& sifter, io::ResultReader& on, io::ResultReader* off,
                      const std::function<void()>& poll, std::vector<std::string>& warnings) {
  const std::int64_t count = feed(sifter, on, 0, poll);
  if (off != nullptr) feed(sifter, *off, on.record().inputs.size(), poll);
  for (std::string& warning : sifter.warnings()) warnings.push_back(std::move(warning));
  return count;
}

std::unique_ptr<io::ResultReader> open_detections(const std::vector<fs::path>& paths,
                                                  const fs::path& output,
                                                  std::vector<std::string>& warnings) {
  for (const fs::path& path : paths) {
    io::require_distinct(path, output);
    if (io::holds_candidates(path)) {
      io::refuse_file(path, "holds candidates already; sift the detections that `search` wrote");
    }
  }
  std::unique_ptr<io::ResultReader> reader = io::open_results(paths, warnings);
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

io::FrequencyMask read_masks(const Request& request, const io::RunRecord& record,
                             std::vector<std::string>& warnings) {
  std::vector<io::FrequencyRange> all;
  for (const fs::path& path : request.masks) {
    io::require_distinct(path, request.output);
    const std::vector<io::FrequencyRange> ranges = io::read_mask_file(path);
    if (std::ranges::none_of(ranges,
                             [&](const auto& range) { return touches_a_band(range, record); })) {
      warnings.push_back(path.string() +
                         ": no range is in the searched band; a number with no unit is in Hz");
    }
    all.insert(all.end(), ranges.begin(), ranges.end());
  }
  return io::FrequencyMask{std::move(all)};
}

}  // namespace

io::CandidateList sift_results(io::ResultReader& on, io::ResultReader* off, Options options,
                               std::vector<std::string>& warnings) {
  io::CandidateList list{.record = joint_record(on, off)};
  const std::function<void()> poll = options.poll;
  Sifter sifter{list.record, std::move(options)};
  feed_all(sifter, on, off, poll, warnings);
  sifter.finish([&](std::span<const io::Candidate> some) {
    list.candidates.insert(list.candidates.end(), some.begin(), some.end());
  });
  return list;
}

Outcome sift_files(const Request& request) {
  constexpr std::size_t shown = 10;
  const std::string extension = io::lower_case(request.output.extension().string());
  if (extension != ".h5" && extension != ".hdf5" && extension != ".csv" && extension != ".dat") {
    io::refuse_file(request.output, "candidates are written as .h5, .csv or .dat; rename it");
  }
  Outcome outcome;
  const auto on = open_detections(request.detections, request.output, outcome.warnings);
  const auto off = request.off.empty()
                       ? nullptr
                       : open_detections(request.off, request.output, outcome.warnings);
  io::RunRecord record = joint_record(*on, off.get());
  Options options{read_masks(request, record, outcome.warnings), request.poll};
  for (const fs::path& mask : request.masks) {
    record.notes.push_back("sifted with the mask " + fs::absolute(mask).string());
  }
  const auto writer =
      io::create_table(request.output, io::candidate_layout(), record, request.overwrite);

  Sifter sifter{record, std::move(options)};
  outcome.detections = feed_all(sifter, *on, off.get(), request.poll, outcome.warnings);
  sifter.finish([&](std::span<const io::Candidate> some) {
    for (const io::Candidate& candidate : some) {
      writer->add(candidate);
      ++outcome.candidates;
      if (outcome.top.size() < shown) outcome.top.push_back(candidate);
      if (!candidate.flags.empty()) continue;
      ++outcome.clean;
      if (candidate.stands_out()) ++outcome.clean_and_significant;
    }
  });
  writer->finish(record, on->best());
  return outcome;
}

}  // namespace multibeam::sift
