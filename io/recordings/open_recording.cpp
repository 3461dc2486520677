#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <set>

#include "io/error.h"
#include "io/recordings/format.h"

namespace multibeam::io {

// Each is defined in the file named after it.
extern const Format hdf5_format, work_unit_format;

namespace {

namespace fs = std::filesystem;

// The first that recognises a recording reads it.
constexpr std::array formats{&hdf5_format, &work_unit_format};

Probe probe_of(const fs::path& path) {
  constexpr std::size_t head_bytes = 8192;
  std::error_code error;
  if (fs::is_directory(path, error)) return {.path = path, .is_folder = true};
  return {.path = path, .head = InputFile{path}.read_up_to(0, head_bytes)};
}

const Format* format_of(const Probe& probe) {
  const auto* found = std::ranges::find_if(
      formats, [&](const Format* format) { return format->recognises(probe); });
  return found == formats.end() ? nullptr : *found;
}

std::unique_ptr<Recording> open_reader(const fs::path& path, const RecordingOverrides& overrides) {
  const Probe probe = probe_of(path);
  if (!probe.is_folder && probe.head.empty()) refuse_file(path, "is empty; check the capture");
  if (const Format* format = format_of(probe)) return format->open(path, overrides);
  if (probe.is_folder) refuse_file(path, "is a folder, and not Digital RF; name a recording in it");
  refuse_file(path,
              "is not a recording in a known format; if it holds bare IQ samples, give "
              "--datatype and --sample-rate");
}

// What every reader needs around it.
class SettledRecording : public Recording {
 public:
  SettledRecording(std::unique_ptr<Recording> reader, const RecordingOverrides& overrides)
      : reader_{std::move(reader)},
        info_{settle_info(reader_->info(), overrides)},
        swap_iq_{overrides.swap_iq} {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    const auto within = [](std::int64_t index, std::int64_t end) {
      return index >= 0 && index < end;
    };
    if (!within(stream.beam, std::ssize(info_.beams)) ||
        !within(stream.polarization, info_.polarizations) ||
        !within(stream.channel, std::ssize(info_.center_frequency_hz)) ||
        !within(first, info_.samples - std::ssize(out) + 1)) {
      throw std::out_of_range{info_.path.string() + ": a read lies outside the recording"};
    }
    if (out.empty()) return;
    reader_->read(stream, first, out);
    if (!swap_iq_) return;
    for (Sample& sample : out) sample = {sample.imag(), sample.real()};
  }

 private:
  std::unique_ptr<Recording> reader_;
  RecordingInfo info_;
  bool swap_iq_;
};

}  // namespace

std::unique_ptr<Recording> open_recording(const fs::path& path,
                                          const RecordingOverrides& overrides) {
  auto reader = open_reader(path, overrides);
  if (reader->info().samples == 0) {
    refuse_file(path,
                "has a header but no usable samples; the capture was cut short, so copy or record "
                "it again");
  }
  return std::make_unique<SettledRecording>(std::move(reader), overrides);
}

RecordingInfo inspect_recording(const fs::path& path, const RecordingOverrides& overrides) {
  return settle_info(open_reader(path, overrides)->info(), overrides);
}

std::vector<fs::path> list_recordings(const std::vector<fs::path>& paths) {
  std::vector<fs::path> found;
  for (const fs::path& path : paths) {
    if (!fs::is_directory(path)) {
      found.push_back(path);
      continue;
    }
    std::set<fs::path> sorted{fs::directory_iterator{path}, {}};
    for (const fs::path& entry : sorted) {
      if (format_of(probe_of(entry)) != nullptr) found.push_back(entry);
    }
  }
  return found;
}

}  // namespace multibeam::io
