#include "src/api/array_recording.h"

#include <array>
#include <cstring>

#include "io/input_file.h"
#include "io/recordings/format.h"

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
                             .format = "array",
                             .center_frequency_hz = array_.center_frequency_hz,
                             .beams = std::vector<io::Beam>(shape[0]),
                             .polarizations = static_cast<int>(shape[1]),
                             .samples = shape[3]},
                            overrides);
  }

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

  void read(io::StreamIndex stream, std::int64_t first, std::span<io::Sample> out) override {
    const std::vector<std::int64_t>& stride = array_.stride_bytes;
    const char* const start = static_cast<const char*>(array_.data) + stream.beam * stride[0] +
                              stream.polarization * stride[1] + stream.channel * stride[2];
    for (io::Sample& sample : out) {
      const char* const stored = start + first++ * stride[3];
      sample = array_.double_precision ? load<double>(stored) : load<float>(stored);
    }
  }

 private:
  // NumPy does not promise alignment.
  template <class Part>
  [[nodiscard]] io::Sample load(const char* stored) const {
    std::array<Part, 2> parts{};
    std::memcpy(parts.data(), stored, sizeof parts);
    if (swap_iq_) std::swap(parts[0], parts[1]);
    return {static_cast<float>(parts[0]), static_cast<float>(parts[1])};
  }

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
