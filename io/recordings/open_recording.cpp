#include <fmt/format.h>

#include <array>

#include "io/recordings/foreign.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/recordings/parts.h"

namespace multibeam::io {

// Each is defined in the file named after it.
extern const Format bare_iq_format, dada_format, digital_rf_format, filterbank_format, guppi_format,
    hdf5_format, sdriq_format, sigmf_format, stamps_format, vdif_format, wav_format,
    work_unit_format;

namespace {

namespace fs = std::filesystem;

// The first that recognises a recording reads it.
constexpr std::array formats{
    &digital_rf_format,  // before HDF5, which its files are
    &stamps_format,     &sigmf_format,      &hdf5_format, &wav_format,   &guppi_format,
    &work_unit_format,  &filterbank_format, &dada_format, &sdriq_format, &vdif_format,
    &bare_iq_format,  // last, since with a datatype it takes anything
};

std::unique_ptr<Recording> open_reader(const fs::path& path, const RecordingOverrides& overrides) {
  std::error_code error;
  const bool is_folder = fs::is_directory(path, error);
  if (!is_folder && InputFile{path}.size() == 0) refuse_file(path, "is empty; check the capture");
  if (const Format* format = format_of(path, overrides)) return format->open(path, overrides);
  if (is_folder) refuse_file(path, "is a folder, and not Digital RF; name a recording in it");
  if (const auto foreign = foreign_format_of(InputFile{path})) {
    refuse_file(path, fmt::format("is {}, which is not read; {}", foreign->name, foreign->advice));
  }
  refuse_file(
      path,
      "is not a recording in a known format, or is cut short; if it holds bare IQ samples, give "
      "`datatype` and `sample_rate_hz`");
}

// What every reader needs around it.
class SettledRecording : public Recording {
 public:
  SettledRecording(std::unique_ptr<Recording> reader, const RecordingOverrides& overrides)
      : reader_{std::move(reader)},
        info_{settle_info(reader_->info(), overrides)},
        swap_iq_{overrides.swap_iq} {}

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

  [[nodiscard]] FrameLayout frame_layout() const override {
    FrameLayout layout = reader_->frame_layout();
    layout.encoding.swap_iq = swap_iq_;
    return layout;
  }

  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override {
    return reader_->read_frames(group, first, frames, out);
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
  return join_parts(std::make_unique<SettledRecording>(std::move(reader), overrides), overrides);
}

std::unique_ptr<Recording> inspect_recording(const fs::path& path,
                                             const RecordingOverrides& overrides) {
  return std::make_unique<SettledRecording>(open_reader(path, overrides), overrides);
}

const Format* format_of(const fs::path& path, const RecordingOverrides& overrides) {
  constexpr std::size_t head_bytes = 8192;
  std::error_code error;
  Probe probe{.path = path,
              .is_folder = fs::is_directory(path, error),
              .has_datatype = overrides.datatype.has_value()};
  if (!probe.is_folder) probe.head = InputFile{path}.read_up_to(0, head_bytes);
  for (const Format* format : formats) {
    if (format->recognises(probe)) return format;
  }
  return nullptr;
}

}  // namespace multibeam::io
