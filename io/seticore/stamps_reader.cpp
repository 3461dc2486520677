// One stamp of a .stamps file, as a recording of its antennas. An inverse FFT of each spectrum's
// channels gives the samples of their narrow band.
#include <fmt/format.h>

#include <cmath>
#include <mutex>

#include "io/recordings/format.h"
#include "io/recordings/frames.h"
#include "io/seticore/messages.h"
#include "io/site.h"
#include "io/text.h"
#include "kernels/cpu/fft.h"

namespace multibeam::io {
namespace {

using seticore::MessageFile;

std::size_t chosen_stamp(const std::filesystem::path& path, const MessageFile& file,
                         const RecordingOverrides& overrides) {
  const std::int64_t index = overrides.dataset ? to_integer(*overrides.dataset).value_or(-1) : 0;
  if (index >= 0 && std::cmp_less(index, file.size())) return index;
  refuse_file(path, fmt::format("holds {}; choose one with `dataset`, counting from 0",
                                counted(static_cast<std::int64_t>(file.size()), "stamp")));
}

class StampRecording final : public ComputedRecording {
 public:
  StampRecording(const std::filesystem::path& path, const RecordingOverrides& overrides)
      : file_{path},
        index_{chosen_stamp(path, file_, overrides)},
        stamp_{file_.stamp(index_, MessageFile::Values::skipped)} {
    const seticore::Window& window = stamp_.window;
    require_dimensions(path, stamp_.antennas, stamp_.polarizations, 1);
    if (!(std::abs(std::abs(window.channel_step_hz) * window.row_s - 1) < 1e-3)) {
      refuse_file(path,
                  "its channels are not one over its spectra's length wide, so they are no FFT");
    }
    const bool has_pointing = std::isfinite(window.ra_deg) && std::abs(window.dec_deg) <= 90 &&
                              (window.ra_deg != 0 || window.dec_deg != 0);
    const std::int64_t coarse = std::int64_t{stamp_.first_coarse_channel} + window.coarse_channel;
    info_ = {.path = path,
             .format = "seticore stamp",
             .sample_rate_hz = window.channels / window.row_s,
             .center_frequency_hz = {window.first_channel_hz + middle() * window.channel_step_hz},
             .beams = std::vector(stamp_.antennas,
                                  has_pointing ? Beam{"", window.ra_deg, window.dec_deg} : Beam{}),
             .polarizations = stamp_.polarizations,
             .samples = std::int64_t{window.rows} * window.channels,
             .source_name = window.source_name,
             .site = std::string{telescope_name(window.telescope_id)},
             .first_channel = static_cast<int>(std::clamp<std::int64_t>(coarse, 0, 1 << 30)),
             .observation_id = stamp_.observation_id,
             .narrowed = true};
    if (stamp_.start_unix_s > 0) info_.start_time = time_after(UtcTime{}, stamp_.start_unix_s);
    if (file_.size() > 1 && !overrides.dataset) {
      info_.warnings.push_back(fmt::format(
          "this is the first of its {} stamps; choose another with `dataset`", file_.size()));
    }
    if (file_.ends_early())
      info_.warnings.push_back(ends_early_warning("a later stamp is not whole"));
  }

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }

 private:
  [[nodiscard]] int middle() const { return stamp_.window.channels / 2; }

  void compute(StreamIndex stream, std::int64_t first, std::span<Sample> out) override {
    const int channels = stamp_.window.channels;
    std::call_once(read_, [&] {
      stamp_.voltages = file_.stamp(index_, MessageFile::Values::read).voltages;
      inverse_.emplace(kernels::cpu::FftShape{
          .length = channels, .direction = kernels::cpu::FftDirection::inverse, .in_place = true});
    });
    const std::size_t streams = std::size_t{1} * stamp_.polarizations * stamp_.antennas;
    const std::size_t own = std::size_t{1} * stream.polarization * stamp_.antennas + stream.beam;
    kernels::cpu::Buffer<Sample> values(channels);
    for (std::int64_t row = first / channels; !out.empty(); ++row) {
      for (int channel = 0; channel < channels; ++channel) {
        values[(channel + channels - middle()) % channels] =
            stamp_.voltages[(row * channels + channel) * streams + own];
      }
      inverse_.value().run(values.data(), values.data());
      // A band whose frequency falls with the channel was recorded mirrored.
      for (; !out.empty() && first < (row + 1) * channels; out = out.subspan(1), ++first) {
        const Sample value = values[first % channels];
        out.front() = stamp_.window.channel_step_hz < 0 ? conj(value) : value;
      }
    }
  }

  MessageFile file_;
  std::size_t index_;
  seticore::Stamp stamp_;
  RecordingInfo info_;
  std::once_flag read_;
  std::optional<kernels::cpu::Fft> inverse_;
};

bool looks_like_stamps(const Probe& probe) {
  return !probe.is_folder && seticore::is_stamps_file(probe.path);
}

std::unique_ptr<Recording> open_stamp(const std::filesystem::path& path,
                                      const RecordingOverrides& overrides) {
  return std::make_unique<StampRecording>(path, overrides);
}

}  // namespace

extern const Format stamps_format{.recognises = looks_like_stamps, .open = open_stamp};

}  // namespace multibeam::io
