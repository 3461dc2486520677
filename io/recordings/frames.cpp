#include "io/recordings/frames.h"

#include <algorithm>
#include <cstring>
#include <stdexcept>

namespace multibeam::io {

kernels::Packing Encoding::packing(std::int64_t first_bit, std::int64_t stride_bits) const {
  return {.first_bit = first_bit,
          .stride_bits = stride_bits,
          .component_bits = component_bits(),
          .floating = type.number == SampleType::Number::floating,
          .is_unsigned = type.number == SampleType::Number::unsigned_integer,
          .big_endian = type.big_endian,
          .is_complex = type.is_complex,
          .conjugate = conjugate,
          .swap_iq = swap_iq,
          .outer_level = outer_level,
          .offset = offset};
}

StreamIndex StreamGroup::stream(std::int64_t index) const {
  return {first.beam + static_cast<int>(index / polarizations / channels),
          first.polarization + static_cast<int>(index % polarizations),
          first.channel + static_cast<int>(index / polarizations % channels)};
}

StreamGroup all_streams_of(const RecordingInfo& info) {
  return {{},
          static_cast<int>(info.beams.size()),
          info.polarizations,
          static_cast<int>(info.center_frequency_hz.size())};
}

StreamGroup FrameLayout::group_of(StreamIndex stream, const StreamGroup& all) const {
  const StreamIndex first{stream.beam / beams * beams,
                          stream.polarization / polarizations * polarizations,
                          stream.channel / channels * channels};
  return {first, std::min(beams, all.beams - first.beam),
          std::min(polarizations, all.polarizations - first.polarization),
          std::min(channels, all.channels - first.channel)};
}

kernels::Packing FrameLayout::locate(StreamIndex stream, const StreamGroup& group,
                                     std::int64_t frames) const {
  const std::int64_t beam = stream.beam - group.first.beam;
  const std::int64_t polarization = stream.polarization - group.first.polarization;
  const std::int64_t channel = stream.channel - group.first.channel;
  const int bits = encoding.sample_bits();
  if (time_last) {
    const std::int64_t row = (beam * group.polarizations + polarization) * group.channels + channel;
    return encoding.packing(row * frames * bits, bits);
  }
  const std::int64_t column =
      (beam * group.channels + channel) * group.polarizations + polarization;
  return encoding.packing(column * bits, 8 * bytes(group, 1));
}

void read_packed_frames(const InputFile& file, std::int64_t first_bit, std::int64_t frame_bits,
                        std::int64_t frames, std::byte* out) {
  if (frame_bits % 8 == 0) return file.read(first_bit / 8, {out, out + frames * frame_bits / 8});
  const std::int64_t bytes = (first_bit % 8 + frames * frame_bits + 7) / 8;
  std::vector<std::byte> stored(bytes + 1);
  file.read(first_bit / 8, std::span{stored}.first(bytes));
  const std::byte* const packed = stored.data();
  for (std::size_t start = first_bit % 8; frames-- > 0; start += frame_bits) {
    for (std::size_t bit = start; bit < start + frame_bits; bit += 8) {
      *out++ = packed[bit / 8] >> bit % 8 | packed[bit / 8 + 1] << (8 - bit % 8);
    }
  }
}

void read_from_part(Recording& part, const FrameLayout& whole, const StreamGroup& group,
                    std::int64_t first, std::int64_t count, std::int64_t done, std::int64_t frames,
                    std::byte* out, Missing& missing) {
  if (part.frame_layout() != whole) {
    return part.read(
        group.first, first,
        std::span{reinterpret_cast<Sample*>(out), std::size_t(frames)}.subspan(done, count));
  }
  const bool by_rows = whole.time_last && count < frames;
  std::vector<std::byte> rows(by_rows ? whole.bytes(group, count) : 0);
  for (const MissingFrames& run : part.read_frames(
           group, first, count, by_rows ? rows.data() : out + whole.bytes(group, done))) {
    missing.push_back({done + run.first, run.frames});
  }
  const std::int64_t bytes = whole.encoding.sample_bits() / 8;
  for (std::int64_t row = 0; by_rows && row < group.streams(); ++row) {
    std::memcpy(out + (row * frames + done) * bytes, &rows[row * count * bytes], count * bytes);
  }
}

void Recording::read(StreamIndex stream, std::int64_t first, std::span<Sample> out) {
  const StreamGroup all = all_streams_of(info());
  const auto within = [](std::int64_t index, std::int64_t end) {
    return index >= 0 && index < end;
  };
  if (!within(stream.beam, all.beams) || !within(stream.polarization, all.polarizations) ||
      !within(stream.channel, all.channels) ||
      !within(first, info().samples - std::ssize(out) + 1)) {
    throw std::out_of_range{info().path.string() + ": a read lies outside the recording"};
  }
  constexpr std::int64_t piece_bytes = 1 << 18;  // so that it is unpacked from the cache
  const FrameLayout layout = frame_layout();
  const StreamGroup group = layout.group_of(stream, all);
  const std::int64_t step = std::min(piece_bytes / layout.bytes(group, 1) + 1, std::ssize(out));
  const bool is_unpacked = layout.encoding == Encoding{} && group.streams() == 1;
  std::vector<Sample> stored(is_unpacked ? 0 : layout.bytes(group, step) / sizeof(Sample) + 1);
  for (std::int64_t done = 0; done < std::ssize(out); done += step) {
    const std::span part = out.subspan(done, std::min(step, std::ssize(out) - done));
    auto* const bytes = reinterpret_cast<std::byte*>(is_unpacked ? part.data() : stored.data());
    const Missing missing = read_frames(group, first + done, std::ssize(part), bytes);
    if (!is_unpacked) kernels::unpack(layout.locate(stream, group, std::ssize(part)), bytes, part);
    for (const MissingFrames& run : missing) {
      std::ranges::fill(part.subspan(run.first, run.frames), missing_sample);
    }
  }
}

FrameLayout ComputedRecording::frame_layout() const { return {}; }

Missing ComputedRecording::read_frames(const StreamGroup& group, std::int64_t first,
                                       std::int64_t frames, std::byte* out) {
  compute(group.first, first, {reinterpret_cast<Sample*>(out), static_cast<std::size_t>(frames)});
  return {};
}

}  // namespace multibeam::io
