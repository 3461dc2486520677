#include "src/cutout/stamps.h"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"
#include "io/input_file.h"
#include "io/protected_files.h"
#include "io/recordings/native_writer.h"
#include "io/recordings/stamp_origin.h"
#include "io/results/candidates.h"
#include "io/spectra/writer.h"
#include "src/beams/formed_beams.h"
#include "src/cutout/input_files.h"

namespace multibeam::cutout {
namespace {

namespace fs = std::filesystem;

fs::path stamp_path(const fs::path& folder, const io::Candidate& candidate) {
  return folder / fmt::format("candidate_{:04}.h5", candidate.rank);
}

// The time of the sample at `time_s`, or of the first after a gap there.
double first_sample_s(const io::RecordingInfo& info, double time_s) {
  for (auto segment = info.segments.begin(); segment != info.segments.end(); ++segment) {
    const std::int64_t end =
        segment + 1 == info.segments.end() ? info.samples : (segment + 1)->sample_start;
    const double skipped =
        std::max(std::round((time_s - segment->time_s) * info.sample_rate_hz), 0.0);
    if (skipped < static_cast<double>(end - segment->sample_start))
      return segment->time_s + skipped / info.sample_rate_hz;
  }
  return time_s;
}

}  // namespace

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
  } else if (row.kind == io::Kind::autocorr) {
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

std::vector<std::string> write_stamp(io::Recording& recording, const io::Detection& row,
                                     const io::InputRecord& input, const fs::path& path,
                                     bool overwrite) {
  io::Recording& stored = beams::stored_in(recording);
  const CutRequest around = surroundings(row, input);
  const io::StampOrigin origin{io::signal_text(row),
                               first_sample_s(stored.info(), around.time_s.value().low)};
  return io::convert_recording(*cut(stored, around), path, overwrite,
                               [&](io::hdf5::Group& root) { io::write_origin(root, origin); });
}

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
  if (std::error_code error; !fs::create_directories(request.folder, error) && error) {
    io::refuse_file(request.folder, "cannot be made as a folder: " + error.message());
  }
  for (const io::Candidate& candidate : top) {
    const io::OutputFile writable{stamp_path(request.folder, candidate), request.overwrite};
  }

  InputFiles files{record, folders, "stamps"};
  std::ranges::stable_sort(top, {}, &io::Candidate::input);
  StampsOutcome outcome;
  for (const io::Candidate& candidate : top) {
    const auto& [recording, filterbank] = files.open(candidate.input);
    if (!recording && !filterbank) continue;
    const io::InputRecord& input = record.inputs[candidate.input];
    const fs::path path = stamp_path(request.folder, candidate);
    std::ranges::move(filterbank
                          ? io::write_filterbank(*cut(*filterbank, surroundings(candidate, input)),
                                                 path, request.overwrite)
                          : write_stamp(*recording, candidate, input, path, request.overwrite),
                      std::back_inserter(outcome.warnings));
    ++outcome.written;
  }
  std::ranges::move(files.warnings(), std::back_inserter(outcome.warnings));
  return outcome;
}

}  // namespace multibeam::cutout
