#include "io/recordings/interleaved.h"

#include <algorithm>

#include "io/recordings/runs.h"

namespace multibeam::io {

InterleavedRecording::InterleavedRecording(InputFile file, SampleType type,
                                           std::vector<Extent> extents, RecordingInfo info)
    : file_{std::move(file)}, type_{type}, extents_{std::move(extents)}, info_{std::move(info)} {
  info_.real_valued = !type.is_complex;
}

void InterleavedRecording::read(StreamIndex stream, std::int64_t first, std::span<Sample> out) {
  const std::int64_t frame_bytes = type_.bytes() * std::ssize(info_.beams);
  read_across(extents_, first, out,
              [&](const Extent& extent, std::int64_t skipped, std::span<Sample> part) {
                const std::int64_t offset =
                    extent.byte_offset + skipped * frame_bytes + stream.beam * type_.bytes();
                read_strided(file_, offset, frame_bytes, type_, part, stored_);
              });
}

void read_strided(const InputFile& file, std::int64_t offset, std::size_t stride_bytes,
                  const SampleType& type, std::span<Sample> out, std::vector<std::byte>& scratch) {
  if (type == SampleType{} && stride_bytes == sizeof(Sample)) {
    file.read(offset, std::as_writable_bytes(out));
    return;
  }
  constexpr std::size_t piece_bytes = 1 << 17;  // so that it is decoded from the cache
  const std::size_t piece_samples = piece_bytes / stride_bytes + 1;
  for (std::size_t done = 0; done < out.size(); done += piece_samples) {
    const auto piece = out.subspan(done, std::min(piece_samples, out.size() - done));
    const std::size_t bytes = (piece.size() - 1) * stride_bytes + type.bytes();
    if (scratch.size() < bytes) scratch.resize(bytes);
    file.read(offset + static_cast<std::int64_t>(done * stride_bytes),
              std::span{scratch}.first(bytes));
    decode_samples(type, scratch.data(), stride_bytes, piece);
  }
}

}  // namespace multibeam::io
