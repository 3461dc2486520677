#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/recording.h"
#include "io/recordings/sample_type.h"

// Samples as a file stores them. A frame is one sample of each of the streams that lie together.
namespace multibeam::io {

// What the codes of a 2-bit component mean.
inline constexpr std::array two_bit_levels{3.3358750F, 1.0F, -1.0F, -3.3358750F};

// What the bits of one sample mean.
struct Encoding {
  SampleType type;
  // 2 or 4 for components narrower than a byte, in place of `type`. With the real part first, 2
  // fill a byte from its bottom and 4 from its top.
  int packed_bits = 0;
  bool conjugate = false;
  bool swap_iq = false;  // after that
  bool operator==(const Encoding&) const = default;
};

// Where one stream lies among the bytes of some frames.
struct StoredStream {
  Encoding encoding;
  std::int64_t first_bit = 0;
  std::int64_t stride_bits = 0;
};

// The streams of one frame.
struct StreamGroup {
  StreamIndex first;
  int beams = 1;
  int polarizations = 1;
  int channels = 1;

  [[nodiscard]] std::int64_t streams() const {
    return std::int64_t{beams} * polarizations * channels;
  }
  [[nodiscard]] StreamIndex stream(std::int64_t index) const;
  bool operator==(const StreamGroup&) const = default;
};

struct FrameLayout {
  Encoding encoding;
  int sample_bits = 64;  // a frame is a whole number of bytes
  // How many of each lie together, unless the recording has fewer left.
  int beams = 1;
  int polarizations = 1;
  int channels = 1;
  // Frames are read as [beam][polarization][channel][time], not
  // [time][beam][channel][polarization].
  bool time_last = false;
  bool any_thread = false;        // read_frames() may run on several threads at once
  std::int64_t reader_bytes = 0;  // the memory that reading takes

  [[nodiscard]] StreamGroup group_of(StreamIndex stream, const RecordingInfo& info) const;
  [[nodiscard]] std::vector<StreamGroup> groups(const RecordingInfo& info) const;
  [[nodiscard]] std::int64_t frame_bytes() const {
    return bytes({{}, beams, polarizations, channels}, 1);
  }
  [[nodiscard]] std::int64_t bytes(const StreamGroup& group, std::int64_t frames) const {
    return group.streams() * sample_bits / 8 * frames;
  }
  [[nodiscard]] StoredStream locate(StreamIndex stream, const StreamGroup& group,
                                    std::int64_t frames) const;
  bool operator==(const FrameLayout&) const = default;
};

void unpack(const StoredStream& stream, const std::byte* stored, std::span<Sample> out);

// A recording that only knows its frames. Its read() unpacks them.
class FramedRecording : public Recording {
 public:
  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) final;

 private:
  std::vector<std::byte> stored_;
};

}  // namespace multibeam::io
