#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "io/input_file.h"
#include "io/recording.h"
#include "io/recordings/sample_type.h"
#include "kernels/unpack.h"

// Samples as a file stores them. A frame is one sample of each of the streams that lie together.
namespace multibeam::io {

// What the bits of one sample mean. kernels::Packing has the details.
struct Encoding {
  SampleType type;
  int packed_bits = 0;  // 1, 2 or 4, for components narrower than a byte
  bool conjugate = false;
  bool swap_iq = false;  // after that
  float outer_level = 0;
  float offset = 0;

  [[nodiscard]] int component_bits() const {
    return packed_bits > 0 ? packed_bits : 8 * type.component_bytes;
  }
  [[nodiscard]] int sample_bits() const { return component_bits() * (type.is_complex ? 2 : 1); }
  [[nodiscard]] kernels::Packing packing(std::int64_t first_bit, std::int64_t stride_bits) const;
  bool operator==(const Encoding&) const = default;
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

StreamGroup all_streams_of(const RecordingInfo& info);

struct FrameLayout {
  Encoding encoding;
  // How many of each lie together, unless the recording has fewer left.
  int beams = 1;
  int polarizations = 1;
  int channels = 1;
  // Frames are read as [beam][polarization][channel][time], not
  // [time][beam][channel][polarization].
  bool time_last = false;
  bool any_thread = false;        // read_frames() may run on several threads at once
  std::int64_t reader_bytes = 0;  // the memory that reading takes

  [[nodiscard]] StreamGroup group_of(StreamIndex stream, const StreamGroup& all) const;
  [[nodiscard]] std::int64_t frame_bytes() const {
    return bytes({{}, beams, polarizations, channels}, 1);
  }
  // A frame that ends inside a byte is given the rest of it.
  [[nodiscard]] std::int64_t bytes(const StreamGroup& group, std::int64_t frames) const {
    return (group.streams() * encoding.sample_bits() + 7) / 8 * frames;
  }
  // Where one stream lies among so many frames.
  [[nodiscard]] kernels::Packing locate(StreamIndex stream, const StreamGroup& group,
                                        std::int64_t frames) const;
  bool operator==(const FrameLayout&) const = default;
};

// Reads frames of so many bits, which lie end to end from a bit of the file on.
void read_packed_frames(const InputFile& file, std::int64_t first_bit, std::int64_t frame_bits,
                        std::int64_t frames, std::byte* out);

// Reads `count` of a read's `frames` from a part of the recording, where they start at `first`,
// into their place after `done` others. A part with another layout than the whole's gives floats.
void read_from_part(Recording& part, const FrameLayout& whole, const StreamGroup& group,
                    std::int64_t first, std::int64_t count, std::int64_t done, std::int64_t frames,
                    std::byte* out, Missing& missing);

}  // namespace multibeam::io
