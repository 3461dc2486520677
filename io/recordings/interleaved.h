#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "io/input_file.h"
#include "io/recordings/frames.h"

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
  [[nodiscard]] FrameLayout frame_layout() const override;
  Missing read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                      std::byte* out) override;

 private:
  InputFile file_;
  SampleType type_;
  std::vector<Extent> extents_;
  RecordingInfo info_;
};

}  // namespace multibeam::io
