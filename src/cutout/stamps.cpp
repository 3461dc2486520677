#include "src/cutout/stamps.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <deque>
#include <map>

#include "io/error.h"
#include "io/input_file.h"
#include "io/kind_table.h"
#include "io/protected_files.h"
#include "io/recordings/native_writer.h"
#include "io/recordings/stamp_origin.h"
#include "io/results/candidates.h"
#include "io/seticore/messages.h"
#include "io/spectra/writer.h"
#include "src/cutout/input_files.h"
#include "src/cutout/seticore_stamps.h"

namespace multibeam::cutout {

namespace fs = std::filesystem;

CutRequest surroundings(const io::Detection& row, const io::InputRecord& input) {
  constexpr double least_margin_hz = 400;
  constexpr double margin_bins = 32;
  constexpr double margin_channels = 1024;
  const double whole_s = io::time_span_s(input.info);
  const double duration_s = std::min(
      std::max(io::block_duration_s(input), io::strongest_duration_s(row, input)), whole_s);
  const double start_s = std::clamp(row.time_s - duration_s / 2, 0.0, whole_s - duration_s);
  double margin_hz = std::max(least_margin_hz, margin_bins * row.bandwidth_hz);
  if (input.filterbank) {
    margin_hz = std::max(margin_hz, margin_channels * std::abs(input.filterbank->channel_step_hz));
  } else if (!io::traits_of(row.kind).has_frequency) {
    margin_hz = row.bandwidth_hz * static_cast<double>(row.fft_length) / 2;
  }
  const double middle_hz =
      row.frequency_hz + row.drift_hz_s * (start_s + duration_s / 2 - row.time_s);
  const double half_hz = margin_hz + std::abs(row.drift_hz_s) * duration_s / 2;
  if (!std::isfinite(middle_hz + half_hz)) {
    throw io::InputError{"a candidate lacks its time, frequency or drift; sift again"};
  }
  return {Interval{middle_hz - half_hz, middle_hz + half_hz},
          Interval{start_s, start_s + duration_s}};
}

std::set<std::string> write_stamps(const source::SourcePointer& source,
                                   const io::InputRecord& input, std::span<const Stamp> stamps,
                                   bool overwrite, frontend::Slicer& slicer) {
  constexpr std::size_t most_open_files = 64;
  const source::SourcePointer stored = source->steering ? source::antennas_of(*source) : source;
  std::set<std::string> damage;
  for (std::size_t first = 0; first < stamps.size(); first += most_open_files) {
    std::vector<Part> parts;
    std::deque<io::NativeWriter> writers;
    for (const auto& [row, path] :
         stamps.subspan(first, std::min(most_open_files, stamps.size() - first))) {
      const Part& part = parts.emplace_back(stored, surroundings(row, input));
      io::write_origin(writers.emplace_back(path, part.info(), overwrite).root(),
                       {io::signal_text(row), part.start_s()});
    }
    damage.merge(read_parts(parts, slicer, [&](std::size_t part, const auto&... piece) {
      writers[part].write(piece...);
    }));
    for (io::NativeWriter& writer : writers) writer.finish();
  }
  return damage;
}

namespace {

StampsOutcome write_as_seticore(std::span<const io::Candidate> top, const StampsRequest& request,
                                InputFiles& files) {
  io::OutputFile output{request.output, request.overwrite};
  std::set<std::string> damage;
  const std::size_t written = write_seticore_stamps(top, files, output, damage);
  output.commit();
  return {written, {damage.begin(), damage.end()}};
}

StampsOutcome write_as_folder(std::span<const io::Candidate> top, const StampsRequest& request,
                              InputFiles& files) {
  if (std::error_code error; !fs::create_directories(request.output, error) && error) {
    io::refuse_file(request.output, "cannot be made as a folder: " + error.message());
  }
  std::map<int, std::vector<Stamp>> by_input;
  for (const io::Candidate& candidate : top) {
    const fs::path path = request.output / fmt::format("candidate_{:04}.h5", candidate.rank);
    const io::OutputFile writable{path, request.overwrite};
    by_input[candidate.input].push_back({candidate, path});
  }

  StampsOutcome outcome;
  const auto warnings = std::back_inserter(outcome.warnings);
  for (const auto& [index, stamps] : by_input) {
    const auto& [source, filterbank] = files.open(index);
    const io::InputRecord& input = files.record().inputs[index];
    if (source)
      std::ranges::copy(write_stamps(source, input, stamps, request.overwrite, files.slicer()),
                        warnings);
    for (const auto& [row, path] : filterbank ? std::span{stamps} : std::span<const Stamp>{}) {
      std::ranges::move(io::write_filterbank(*cut(*filterbank, surroundings(row, input)), path,
                                             request.overwrite),
                        warnings);
    }
    if (source || filterbank) outcome.written += stamps.size();
  }
  return outcome;
}

}  // namespace

StampsOutcome write_stamps(const StampsRequest& request) {
  const std::unique_ptr<io::TableReader> reader = io::open_candidates(request.candidates);
  const io::RunRecord& record = reader->facts().record;
  std::vector<io::Candidate> top;
  for (io::Candidate row; reader->read(row); row = {}) {
    if (row.input < 0 || row.input >= std::ssize(record.inputs)) {
      io::refuse_file(request.candidates,
                      "has no record of its run; keep a .csv file's .csv.json beside it");
    }
    // A spreadsheet may have put the rows in another order.
    top.insert(std::ranges::upper_bound(top, row.rank, {}, &io::Candidate::rank), row);
    if (top.size() > request.top) top.pop_back();
  }
  std::vector<fs::path> folders = request.recording_folders;
  folders.push_back(request.candidates.parent_path());
  io::ProtectedFiles read{{request.candidates}};
  read.add(record, folders);
  InputFiles files{record, folders, "stamps", request.arrays};
  StampsOutcome outcome = io::seticore::is_stamps_file(request.output)
                              ? write_as_seticore(top, request, files)
                              : write_as_folder(top, request, files);
  std::ranges::move(files.warnings(), std::back_inserter(outcome.warnings));
  return outcome;
}

}  // namespace multibeam::cutout
