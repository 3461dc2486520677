#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "io/input_file.h"
#include "io/recording.h"
#include "io/recordings/sample_type.h"

namespace multibeam::io {

// Samples that lie together in a file. They last until the next extent starts.
struct Extent {
  std::int64_t sample_start = 0;
  std::int64_t byte_offset = 0;
};

// A file of frames, each with one sample of every beam: SigMF, WAV and bare IQ.
class InterleavedRecording : public Recording {
 public:
  InterleavedRecording(InputFile file, SampleType type, std::vector<Extent> extents,
                       RecordingInfo info);

  [[nodiscard]] const RecordingInfo& info() const override { return info_; }
  void read(StreamIndex stream, std::int64_t first, std::span<Sample> out) override;

 private:
  InputFile file_;
  SampleType type_;
  std::vector<Extent> extents_;
  RecordingInfo info_;
  std::vector<std::byte> stored_;
};

// Decodes samples that lie `stride_bytes` apart from `offset` on. `scratch` is kept between calls.
void read_strided(const InputFile& file, std::int64_t offset, std::size_t stride_bytes,
                  const SampleType& type, std::span<Sample> out, std::vector<std::byte>& scratch);

}  // namespace multibeam::io
