#include "io/recordings/frames.h"

#include <algorithm>

namespace multibeam::io {
namespace {

void unpack_narrow(const StoredStream& stream, const std::byte* stored, std::span<Sample> out) {
  const int bits = stream.encoding.packed_bits;
  const int levels = 1 << bits;
  const auto level = [bits](int code) {
    return bits == 2 ? two_bit_levels.at(code) : static_cast<float>((code ^ 8) - 8);
  };
  std::array<Sample, 256> samples{};
  for (int code = 0; code < levels * levels; ++code) {
    const float high = level(code / levels);
    const float low = level(code % levels);
    samples.at(code) = bits == 2 ? Sample{low, high} : Sample{high, low};
  }
  std::int64_t bit = stream.first_bit;
  for (Sample& sample : out) {
    const auto byte = static_cast<int>(stored[bit / 8]);
    sample = samples[byte >> (bit % 8) & (levels * levels - 1)];
    bit += stream.stride_bits;
  }
}

}  // namespace

StreamIndex StreamGroup::stream(std::int64_t index) const {
  return {first.beam + static_cast<int>(index / polarizations / channels),
          first.polarization + static_cast<int>(index % polarizations),
          first.channel + static_cast<int>(index / polarizations % channels)};
}

StreamGroup FrameLayout::group_of(StreamIndex stream, const RecordingInfo& info) const {
  const StreamIndex first{stream.beam / beams * beams,
                          stream.polarization / polarizations * polarizations,
                          stream.channel / channels * channels};
  return {first, std::min(beams, static_cast<int>(info.beams.size()) - first.beam),
          std::min(polarizations, info.polarizations - first.polarization),
          std::min(channels, static_cast<int>(info.center_frequency_hz.size()) - first.channel)};
}

std::vector<StreamGroup> FrameLayout::groups(const RecordingInfo& info) const {
  std::vector<StreamGroup> all;
  for (int beam = 0; beam < std::ssize(info.beams); beam += beams) {
    for (int channel = 0; channel < std::ssize(info.center_frequency_hz); channel += channels) {
      for (int polarization = 0; polarization < info.polarizations; polarization += polarizations) {
        all.push_back(group_of({beam, polarization, channel}, info));
      }
    }
  }
  return all;
}

StoredStream FrameLayout::locate(StreamIndex stream, const StreamGroup& group,
                                 std::int64_t frames) const {
  const std::int64_t beam = stream.beam - group.first.beam;
  const std::int64_t polarization = stream.polarization - group.first.polarization;
  const std::int64_t channel = stream.channel - group.first.channel;
  if (time_last) {
    const std::int64_t row = (beam * group.polarizations + polarization) * group.channels + channel;
    return {encoding, row * frames * sample_bits, sample_bits};
  }
  const std::int64_t column =
      (beam * group.channels + channel) * group.polarizations + polarization;
  return {encoding, column * sample_bits, group.streams() * sample_bits};
}

void unpack(const StoredStream& stream, const std::byte* stored, std::span<Sample> out) {
  const Encoding& encoding = stream.encoding;
  if (encoding.packed_bits > 0) {
    unpack_narrow(stream, stored, out);
  } else {
    decode_samples(encoding.type, stored + stream.first_bit / 8, stream.stride_bits / 8, out);
  }
  if (encoding.conjugate) {
    for (Sample& sample : out) sample = std::conj(sample);
  }
  if (encoding.swap_iq) {
    for (Sample& sample : out) sample = {sample.imag(), sample.real()};
  }
}

FrameLayout Recording::frame_layout() const { return {}; }

void Recording::read_frames(const StreamGroup& group, std::int64_t first, std::int64_t frames,
                            std::byte* out) {
  read(group.first, first, {reinterpret_cast<Sample*>(out), static_cast<std::size_t>(frames)});
}

void FramedRecording::read(StreamIndex stream, std::int64_t first, std::span<Sample> out) {
  constexpr std::int64_t piece_bytes = 1 << 18;  // so that it is unpacked from the cache
  const FrameLayout layout = frame_layout();
  const StreamGroup group = layout.group_of(stream, info());
  const std::int64_t piece_frames = piece_bytes / layout.bytes(group, 1) + 1;
  for (std::int64_t done = 0; done < std::ssize(out); done += piece_frames) {
    const std::int64_t frames = std::min(piece_frames, std::ssize(out) - done);
    stored_.resize(std::max<std::size_t>(stored_.size(), layout.bytes(group, frames)));
    read_frames(group, first + done, frames, stored_.data());
    unpack(layout.locate(stream, group, frames), stored_.data(), out.subspan(done, frames));
  }
}

}  // namespace multibeam::io
