#include "src/cutout/input_files.h"

#include <utility>

#include "io/error.h"
#include "io/seticore/hits_reader.h"
#include "io/seticore/messages.h"

namespace multibeam::cutout {
namespace {

bool same_recording(const io::RecordingInfo& now, const io::RecordingInfo& then) {
  // A capture may have grown since.
  return now.sample_rate_hz == then.sample_rate_hz && now.samples >= then.samples &&
         now.beams.size() == then.beams.size() && now.polarizations == then.polarizations &&
         now.center_frequency_hz == then.center_frequency_hz && now.start_time == then.start_time;
}

}  // namespace

InputFiles::InputFiles(const io::RunRecord& record, std::vector<std::filesystem::path> folders,
                       std::string product, Arrays arrays, frontend::Hardware hardware)
    : record_{record},
      folders_{std::move(folders)},
      product_{std::move(product)},
      arrays_{std::move(arrays)},
      slicer_{hardware} {}

const InputFiles::Opened& InputFiles::open(int input) {
  if (input == current_) return opened_;
  current_ = input;
  opened_ = stand_in_ ? stand_in_(input) : Opened{};
  if (stand_in_ || failures_.contains(input)) return opened_;
  const io::InputRecord& searched = record_.inputs[input];
  const std::filesystem::path& path = searched.info.path;
  std::string failure =
      path.empty() ? "the result names no recording file, so there are no " + product_
                   : path.string() + ": the recording was not found, so it has no " + product_ +
                         "; if it has moved, name its folder with `recording_folders`";
  if (searched.info.format == io::array_format) {
    if (const auto array = arrays_.find(path); array != arrays_.end())
      return opened_ = array->second;
    failures_[input] =
        path.string() + ": the array is gone or has changed, so it has no " + product_;
    return opened_;
  }
  if (searched.info.format == io::pipe_format) {
    failures_[input] = path.string() + ": a pipe cannot be read again, so it has no " + product_;
    return opened_;
  }
  std::vector<std::filesystem::path> places{path};
  for (const std::filesystem::path& folder : folders_) places.push_back(folder / path.filename());
  io::RecordingOverrides overrides = searched.overrides;
  for (const std::filesystem::path& folder : folders_) {
    std::error_code ignored;
    if (!searched.overrides.beam_recipe || exists(*searched.overrides.beam_recipe, ignored)) break;
    const std::filesystem::path moved = folder / searched.overrides.beam_recipe->filename();
    if (exists(moved, ignored)) overrides.beam_recipe = moved;
  }
  for (const std::filesystem::path& place : places) {
    std::error_code ignored;
    if (path.empty() || !std::filesystem::exists(place, ignored)) continue;
    try {
      if (io::seticore::is_hits_file(place)) {
        opened_.filterbank = io::seticore::open_hit_pixels(place, searched);
      } else if (searched.filterbank) {
        opened_.filterbank = io::open_filterbank(place, searched.overrides);
      } else {
        opened_.source = source::open_source(place, overrides);
      }
      if (io::is_scan_of_hit_table(searched, opened_.filterbank.get())) return opened_;
      const io::RecordingInfo now = searched.filterbank
                                        ? io::input_record_of(opened_.filterbank->info(), {}).info
                                        : opened_.source->info;
      if (same_recording(now, searched.info)) return opened_;
      failure = place.string() + ": not the recording that was searched, so it has no " + product_;
    } catch (const io::InputError& error) {
      failure = "no " + product_ + " from " + error.what();
    }
  }
  opened_ = {};
  failures_[input] = failure;
  return opened_;
}

std::vector<std::string> InputFiles::warnings() const {
  std::vector<std::string> lines;
  lines.reserve(failures_.size());
  for (const auto& [input, failure] : failures_) lines.push_back(failure);
  return lines;
}

}  // namespace multibeam::cutout
