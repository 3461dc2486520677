#include "src/voltage/chunk_reader.h"

#include <algorithm>

#include "io/error.h"
#include "src/voltage/beam_tables.h"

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

void ChunkReader::read_run(const io::StreamGroup& group, const Stretch::Run& run,
                           const ReadFrames& read_frames, std::vector<Damage>& damage) {
  const auto read_piece = [&](std::int64_t at, std::int64_t frames) {
    read_frames(group, run.stored_first + at, frames, stored_.values().data() + bytes_read_);
    pieces_.push_back({&group, run.position + at, frames, bytes_read_});
    bytes_read_ += chunk_.block->layout->frames.bytes(group, frames);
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
  bytes_read_ = 0;
  device_->wait();  // the last upload may still need the buffer
  stored_.hold(*device_, layout.read_frame_bytes() * wanted_.size());
  std::vector<Damage> damage;
  stage("read", recorded_.size() * chunk.groups[0].streams() * std::ssize(chunk.groups), [&] {
    for (const Stretch::Run& run : runs_within(stretch, recorded_.begin, recorded_.end)) {
      for (const io::StreamGroup& group : chunk.groups) read_run(group, run, read_frames, damage);
    }
  });
  return damage;
}

void ChunkReader::upload() {
  if (!on_gpu_) return;
  const device::Clock::time_point start = device::Clock::now();
  stage("upload", 8 * bytes_read_ / chunk_.block->layout->frames.sample_bits, [&] {
    device_->copy(stored_.values().data(), bytes_read_,
                  uploaded_.hold(*device_, stored_.values().size()).data());
  });
  if (timed_) uploads_.push_back({start, device::Clock::now()});
}

// `out` may be longer than what is wanted.
void ChunkReader::unpack(io::StreamIndex stream, std::span<Complex> out) {
  const Layout& layout = *chunk_.block->layout;
  const io::StreamGroup group =
      layout.frames.group_of(stream, layout.antennas ? *layout.antennas : layout.info);
  std::int64_t done = wanted_.begin;
  const auto next = [&](std::int64_t end) {
    const std::int64_t begin = std::exchange(done, end);
    return out.subspan(begin - wanted_.begin, end - begin);
  };
  device_->fill(next(recorded_.begin), 0);
  for (const Piece& piece : pieces_) {
    if (*piece.group != group) continue;
    device_->fill(next(piece.position), io::missing_sample);
    device_->unpack(packing_of(layout.frames.locate(stream, group, piece.frames)),
                    (on_gpu_ ? uploaded_ : stored_).values().data() + piece.offset_bytes,
                    next(piece.position + piece.frames));
  }
  device_->fill(next(recorded_.end), io::missing_sample);
  device_->fill(next(wanted_.begin + std::ssize(out)), 0);
}

// Unpacks so many beams or antennas, each into its share of `out`, and gives the holes of them all.
std::vector<Hole> ChunkReader::unpack_rows(io::StreamIndex first, int rows,
                                           std::span<Complex> out) {
  const std::int64_t stride = std::ssize(out) / rows;
  std::vector<Hole> holes;
  stage("unpack", rows * recorded_.size(), [&] {
    for (int row = 0; row < rows; ++row) {
      unpack({first.beam + row, first.polarization, first.channel},
             out.subspan(row * stride, stride));
    }
    const auto recorded =
        out.subspan(recorded_.begin - wanted_.begin, (rows - 1) * stride + recorded_.size());
    holes = find_holes(*device_, recorded, recorded_.begin, first.polarization,
                       shortest_constant_run(*chunk_.block));
    join_holes(holes, chunk_.block->layout->subbands.decimation() - 1);
  });
  return rows > 1 ? holes_in_every_row(holes, recorded_, rows, stride) : holes;
}

void ChunkReader::channelise(const std::shared_ptr<const kernels::FilterBank>& bank,
                             std::int64_t samples, std::span<const int> subbands,
                             std::span<Complex* const> outputs) {
  if (std::exchange(bank_, bank) != bank) channeliser_ = device_->make_channeliser(*bank);
  stage("channelise", samples * bank->decimation(),
        [&] { channeliser_->run(unpacked_.values(), samples, subbands, outputs); });
}

// The antennas lie end to end, so that one call cuts them all. Beams come after that, so that each
// subband is steered at its own frequency.
std::vector<Hole> ChunkReader::form_beams(std::span<const Stream> streams,
                                          const std::shared_ptr<const kernels::FilterBank>& bank,
                                          std::span<Complex* const> targets) {
  const BeamTables tables{chunk_, streams, targets};
  const int antennas = chunk_.steering->antennas();
  const int decimation = chunk_.block->layout->subbands.decimation();
  constexpr int tile = kernels::beam_tile_samples;
  const std::int64_t stride = ((wanted_.size() - 1) / decimation / tile + 1) * tile;
  const std::int64_t samples = (antennas - 1) * stride + chunk_.samples;
  const io::StreamIndex first{0, streams[0].index.polarization, streams[0].index.channel};
  std::vector<Hole> holes =
      unpack_rows(first, antennas, unpacked_.hold(*device_, antennas * stride * decimation));
  const Complex* subbands = unpacked_.values().data();
  if (bank) {
    const std::span all = antennas_.hold(*device_, tables.subbands.size() * antennas * stride);
    std::vector<Complex*> outputs;
    for (std::size_t at = 0; at < all.size(); at += antennas * stride) outputs.push_back(&all[at]);
    channelise(bank, samples, tables.subbands, outputs);
    subbands = all.data();
  }
  stage("beamform", std::ssize(streams) * chunk_.samples * decimation, [&] {
    device_->form_beams({subbands, stride, chunk_.samples,
                         chunk_.steering->gains(first.channel, first.polarization),
                         tables.offsets_hz, tables.steers, tables.outputs});
  });
  return holes;
}

std::vector<Hole> ChunkReader::deliver(std::span<const Stream> streams,
                                       const std::shared_ptr<const kernels::FilterBank>& bank) {
  const Stream& stream = streams.front();
  const std::int64_t first =
      stream.index.polarization * chunk_.block->recipe().shape.samples + chunk_.first;
  std::vector<const BlockStore::Slot*> slots;
  for (const Stream& each : streams)
    slots.insert(slots.end(), each.slots.begin(), each.slots.end());
  const auto in_scratch = std::ranges::count(slots, nullptr, &BlockStore::Slot::samples);
  Complex* spare = for_scratch_.hold(*device_, in_scratch * chunk_.samples).data();
  std::vector<Complex*> targets;
  for (const BlockStore::Slot* slot : slots) {
    targets.push_back(slot->samples ? slot->samples + first
                                    : std::exchange(spare, spare + chunk_.samples));
    if (on_gpu_ && !slot->on_gpu) profile_.downloaded_bytes += chunk_.samples * sizeof(Complex);
  }

  std::vector<Hole> holes;
  if (chunk_.steering != nullptr) {
    holes = form_beams(streams, bank, targets);
  } else if (bank) {
    holes = unpack_rows(stream.index, 1, unpacked_.hold(*device_, wanted_.size()));
    channelise(bank, chunk_.samples, stream.subbands, targets);
  } else {
    stage("unpack", recorded_.size(),
          [&] { unpack(stream.index, std::span(targets.front(), wanted_.size())); });
  }

  if (in_scratch == 0) return holes;
  device_->wait();
  stage("scratch", in_scratch * chunk_.samples, [&] {
    for (std::size_t index = 0; index < targets.size(); ++index) {
      if (slots[index]->samples) continue;
      store_.write(*slots[index], first, {targets[index], targets[index] + chunk_.samples});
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
