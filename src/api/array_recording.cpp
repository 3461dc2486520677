#include "src/api/array_recording.h"

#include <cstring>

#include "io/input_file.h"
#include "io/recordings/format.h"
#include "io/recordings/frames.h"

namespace multibeam::api {
namespace {

constexpr std::size_t most_axes = 4;

class ArrayRecording final : public io::Recording {
 public:
  ArrayRecording(SampleArray array, const io::RecordingOverrides& overrides)
      : array_{std::move(array)}, swap_iq_{overrides.swap_iq} {
    std::vector<std::int64_t>& shape = array_.shape;
    if (shape.empty() || shape.size() > most_axes) {
      io::refuse_file(array_.name, "must have one to four axes, with the samples along the last");
    }
    if (shape.back() == 0) io::refuse_file(array_.name, "has no samples");
    if (shape.size() > 1 && shape.front() > shape.back()) {
      io::refuse_file(array_.name, "has more beams than samples; time must be the last axis");
    }
    array_.stride_bytes.insert(array_.stride_bytes.end() - 1, most_axes - shape.size(), 0);
    shape.insert(shape.end() - 1, most_axes - shape.size(), 1);
    io::require_dimensions(array_.name, shape[0], shape[1], shape[2]);
    if (shape[2] == 1 && array_.center_frequency_hz.empty()) array_.center_frequency_hz = {0};
    if (std::ssize(array_.center_frequency_hz) != shape[2]) {
      io::refuse_file(array_.name, "needs one centre frequency for each channel");
    }
    info_ = io::settle_info({.path = array_.name,
                             .format = io::array_format,
                             .center_frequency_hz = array_.center_frequency_hz,
                             .beams = std::vector<io::Beam>(shape[0]),
                             .polarizations = static_cast<int>(shape[1]),
                             .samples = shape[3]},
                            overrides);
  }

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

  [[nodiscard]] io::FrameLayout frame_layout() const override {
    return {.encoding = {.type = {.component_bytes = array_.double_precision ? 8 : 4},
                         .swap_iq = swap_iq_},
            .any_thread = true};
  }

  io::Missing read_frames(const io::StreamGroup& group, std::int64_t first, std::int64_t frames,
                          std::byte* out) override {
    const std::vector<std::int64_t>& stride = array_.stride_bytes;
    const auto [beam, polarization, channel] = group.first;
    const char* const start = static_cast<const char*>(array_.data) + beam * stride[0] +
                              polarization * stride[1] + channel * stride[2] + first * stride[3];
    const std::int64_t bytes = frame_layout().frame_bytes();
    const std::int64_t together = stride[3] == bytes ? frames : 1;
    for (std::int64_t done = 0; done < frames; done += together) {
      std::memcpy(out + done * bytes, start + done * stride[3], together * bytes);
    }
    return {};
  }

 private:
  SampleArray array_;
  bool swap_iq_;
  io::RecordingInfo info_;
};

}  // namespace

std::shared_ptr<io::Recording> open_array(SampleArray array,
                                          const io::RecordingOverrides& overrides) {
  return std::make_shared<ArrayRecording>(std::move(array), overrides);
}

}  // namespace multibeam::api
