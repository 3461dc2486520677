#include "src/voltage/chunk_reader.h"

#include <algorithm>

#include "io/error.h"

namespace multibeam::voltage {
namespace {

using kernels::Complex;

// A read that fails is tried again in this many slices, to lose little more than the damage.
constexpr std::int64_t salvage_slices = 64;

}  // namespace

kernels::Packing packing_of(const io::StoredStream& stream) {
  const io::Encoding& encoding = stream.encoding;
  const bool narrow = encoding.packed_bits > 0;
  return {.first_bit = stream.first_bit,
          .stride_bits = stream.stride_bits,
          .component_bits = narrow ? encoding.packed_bits : 8 * encoding.type.component_bytes,
          .floating = encoding.type.number == io::SampleType::Number::floating,
          .is_unsigned = encoding.type.number == io::SampleType::Number::unsigned_integer,
          .big_endian = encoding.type.big_endian,
          .is_complex = narrow || encoding.type.is_complex,
          .conjugate = encoding.conjugate,
          .swap_iq = encoding.swap_iq,
          .outer_level = io::two_bit_levels.front()};
}

ChunkReader::ChunkReader(std::unique_ptr<kernels::Device> device, const BlockStore& store,
                         bool on_gpu, bool timed)
    : device_{std::move(device)}, store_{store}, on_gpu_{on_gpu}, timed_{timed} {}

template <class Work>
void ChunkReader::stage(const char* name, std::int64_t samples, const Work& work) {
  device::time_stage(profile_, name, static_cast<double>(samples), [&] {
    work();
    if (timed_) device_->wait();
  });
}

void ChunkReader::read_run(const Stretch::Run& run, const ReadFrames& read_frames,
                           std::vector<Damage>& damage) {
  const auto read_piece = [&](std::int64_t at, std::int64_t frames) {
    const std::int64_t offset = chunk_.block->layout->frames.bytes(chunk_.group, frames_read_);
    read_frames(run.stored_first + at, frames, stored_.values().data() + offset);
    pieces_.push_back({run.position + at, frames, offset});
    frames_read_ += frames;
  };
  try {
    read_piece(0, run.samples);
  } catch (const io::InputError&) {
    const std::int64_t slice = (run.samples + salvage_slices - 1) / salvage_slices;
    for (std::int64_t at = 0; at < run.samples; at += slice) {
      const std::int64_t frames = std::min(slice, run.samples - at);
      try {
        read_piece(at, frames);
      } catch (const io::InputError& error) {
        damage.push_back({run.position + at, run.position + at + frames, error.what()});
      }
    }
  }
}

std::vector<Damage> ChunkReader::read(const Chunk& chunk, const ReadFrames& read_frames) {
  const Layout& layout = *chunk.block->layout;
  const Stretch& stretch = layout.stretches[chunk.block->window().stretch];
  chunk_ = chunk;
  wanted_ = layout.subbands.input_of(chunk.block->window().start + chunk.first, chunk.samples);
  recorded_ = {std::max<std::int64_t>(wanted_.begin, 0), std::min(wanted_.end, stretch.samples)};
  pieces_.clear();
  frames_read_ = 0;
  device_->wait();  // the last upload may still need the buffer
  stored_.hold(*device_, layout.frames.bytes(chunk.group, wanted_.size()));
  std::vector<Damage> damage;
  stage("read", recorded_.size() * chunk.group.streams(), [&] {
    for (const Stretch::Run& run : runs_within(stretch, recorded_.begin, recorded_.end)) {
      read_run(run, read_frames, damage);
    }
  });
  return damage;
}

void ChunkReader::upload() {
  if (!on_gpu_) return;
  const device::Clock::time_point start = device::Clock::now();
  stage("upload", frames_read_ * chunk_.group.streams(), [&] {
    device_->copy(stored_.values().data(),
                  chunk_.block->layout->frames.bytes(chunk_.group, frames_read_),
                  uploaded_.hold(*device_, stored_.values().size()).data());
  });
  if (timed_) uploads_.push_back({start, device::Clock::now()});
}

void ChunkReader::unpack(io::StreamIndex stream, std::span<Complex> out) {
  const auto part = [&](std::int64_t begin, std::int64_t end) {
    return out.subspan(begin - wanted_.begin, end - begin);
  };
  device_->fill(part(wanted_.begin, recorded_.begin), 0);
  device_->fill(part(recorded_.end, wanted_.end), 0);
  if (frames_read_ < recorded_.size()) {
    device_->fill(part(recorded_.begin, recorded_.end), io::missing_sample);
  }
  for (const Piece& piece : pieces_) {
    device_->unpack(
        packing_of(chunk_.block->layout->frames.locate(stream, chunk_.group, piece.frames)),
        (on_gpu_ ? uploaded_ : stored_).values().data() + piece.offset_bytes,
        part(piece.position, piece.position + piece.frames));
  }
}

std::vector<Hole> ChunkReader::deliver(const Stream& stream,
                                       const std::shared_ptr<const kernels::FilterBank>& bank) {
  const int polarization = stream.index.polarization;
  const std::int64_t first = polarization * chunk_.block->recipe().shape.samples + chunk_.first;
  const auto in_scratch = std::ranges::count(stream.slots, nullptr, &BlockStore::Slot::samples);
  Complex* spare = for_scratch_.hold(*device_, in_scratch * chunk_.samples).data();
  std::vector<Complex*> targets;
  for (const BlockStore::Slot* slot : stream.slots) {
    targets.push_back(slot->samples ? slot->samples + first
                                    : std::exchange(spare, spare + chunk_.samples));
    if (on_gpu_ && !slot->on_gpu) profile_.downloaded_bytes += chunk_.samples * sizeof(Complex);
  }

  std::vector<Hole> holes;
  const std::span<Complex> unpacked =
      bank ? unpacked_.hold(*device_, wanted_.size()) : std::span(targets.front(), wanted_.size());
  stage("unpack", recorded_.size(), [&] {
    unpack(stream.index, unpacked);
    if (!bank) return;
    holes =
        find_holes(*device_, unpacked.subspan(recorded_.begin - wanted_.begin, recorded_.size()),
                   recorded_.begin, polarization, shortest_constant_run(*chunk_.block));
    join_holes(holes, bank->decimation() - 1);
  });
  if (bank) {
    if (std::exchange(bank_, bank) != bank) channeliser_ = device_->make_channeliser(*bank);
    stage("channelise", chunk_.samples * bank->decimation(),
          [&] { channeliser_->run(unpacked, chunk_.samples, stream.subbands, targets); });
  }

  if (in_scratch == 0) return holes;
  device_->wait();
  stage("scratch", in_scratch * chunk_.samples, [&] {
    for (std::size_t index = 0; index < targets.size(); ++index) {
      if (stream.slots[index]->samples) continue;
      store_.write(*stream.slots[index], first, {targets[index], targets[index] + chunk_.samples});
    }
  });
  return holes;
}

device::Profile ChunkReader::profile() const {
  device::Profile profile{{}, device_->uploaded_bytes(), device_->downloaded_bytes()};
  profile.add(profile_);
  return profile;
}

}  // namespace multibeam::voltage
