#include "io/recordings/interleaved.h"

#include "io/recordings/runs.h"

namespace multibeam::io {

InterleavedRecording::InterleavedRecording(InputFile file, SampleType type,
                                           std::vector<Extent> extents, RecordingInfo info)
    : file_{std::move(file)}, type_{type}, extents_{std::move(extents)}, info_{std::move(info)} {
  info_.real_valued = !type.is_complex;
}

FrameLayout InterleavedRecording::frame_layout() const {
  return {.encoding = {type_}, .beams = static_cast<int>(info_.beams.size()), .any_thread = true};
}

Missing InterleavedRecording::read_frames(const StreamGroup& group, std::int64_t first,
                                          std::int64_t frames, std::byte* out) {
  const std::int64_t frame_bytes = type_.bytes() * group.streams();
  for_each_run(extents_, first, frames,
               [&](const Extent& extent, auto skipped, auto done, auto count) {
                 file_.read(extent.byte_offset + skipped * frame_bytes,
                            {out + done * frame_bytes, out + (done + count) * frame_bytes});
               });
  return {};
}

}  // namespace multibeam::io
