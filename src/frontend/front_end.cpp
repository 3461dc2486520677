#include "src/frontend/front_end.h"

#include <algorithm>
#include <atomic>
#include <future>
#include <mutex>

#include "io/error.h"
#include "io/recordings/runs.h"
#include "src/device/survey.h"

namespace multibeam::frontend {
namespace {

using kernels::Complex;

// A read that fails is tried again in this many slices, to lose little more than the damage.
constexpr std::int64_t salvage_slices = 64;

}  // namespace

FrontEnd::FrontEnd(std::optional<int> gpu, bool timed)
    : device_{device::open(gpu)}, timed_{timed} {}

void FrontEnd::stage(const char* name, std::int64_t samples, const std::function<void()>& work) {
  device::time_stage(profile_, name, static_cast<double>(samples), [&] {
    work();
    if (timed_) device_->wait();
  });
}

void FrontEnd::read_run(const io::StreamGroup& group, const source::Stretch::Run& run,
                        std::vector<Damage>& damage) {
  const auto read_piece = [&](std::int64_t at, std::int64_t frames) {
    pieces_.push_back({&group,
                       {run.position + at, run.stored_first + at, frames},
                       bytes_read_,
                       chunk_.source->stored->read_frames(group, run.stored_first + at, frames,
                                                          stored_.values().data() + bytes_read_)});
    bytes_read_ += chunk_.source->storage.frames.bytes(group, frames);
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

std::vector<Damage> FrontEnd::read(const Chunk& chunk) {
  const auto [begin, end] = chunk.positions;
  chunk_ = chunk;
  recorded_ = {std::clamp<std::int64_t>(0, begin, end),
               std::clamp(chunk.stretch->samples, begin, end)};
  pieces_.clear();
  bytes_read_ = 0;
  device_->wait();  // the last upload may still need the buffer
  stored_.hold(*device_, chunk.source->storage.frames.frame_bytes() * std::ssize(chunk.groups) *
                             (end - begin));
  std::vector<Damage> damage;
  stage("read", recorded_.size() * chunk.groups[0].streams() * std::ssize(chunk.groups), [&] {
    for (const source::Stretch::Run& run : runs_within(*chunk.stretch, begin, end)) {
      for (const io::StreamGroup& group : chunk.groups) read_run(group, run, damage);
    }
  });
  return damage;
}

void FrontEnd::upload() {
  if (device_->is_cpu()) return;
  const device::Clock::time_point start = device::Clock::now();
  stage("upload", 8 * bytes_read_ / chunk_.source->storage.frames.encoding.sample_bits(), [&] {
    device_->copy(stored_.values().data(), bytes_read_,
                  uploaded_.hold(*device_, stored_.values().size()).data());
  });
  if (timed_) uploads_.push_back({start, device::Clock::now()});
}

void FrontEnd::mend_piece(const Piece& piece, std::span<Complex> out) {
  const source::Source& source = *chunk_.source;
  for (const io::MissingFrames& run : piece.missing) {
    device_->fill(out.subspan(run.first, run.frames), io::missing_sample);
  }
  if (source.shifts.empty()) return;
  std::vector<kernels::MixedPart> parts;
  io::for_each_run(
      source.shifts, piece.run.stored_first, piece.run.samples,
      [&](const source::Shift& shift, auto skipped, auto done, auto count) {
        parts.push_back({{done, done + count}, shift.phase + shift.step * skipped, shift.step});
      });
  device_->mix(out.data(), parts, out.data());
}

void FrontEnd::unpack(io::StreamIndex stream, std::span<Complex> out) {
  unpack_rows(stream, 1, out);
}

// The rows are the beams from the stream's on, end to end in `out`. One call unpacks them all.
void FrontEnd::unpack_rows(io::StreamIndex stream, int rows, std::span<Complex> out) {
  const source::Storage& storage = chunk_.source->storage;
  const std::byte* stored = (device_->is_cpu() ? stored_ : uploaded_).values().data();
  const std::size_t stride = out.size() / rows;
  std::vector<kernels::Unpacking> parts;
  std::vector<const Piece*> pieces;
  // A GPU is quicker to clear all rows than to be told of each one's ends.
  const bool clears_all = rows > 1 && !device_->is_cpu();
  if (clears_all) device_->fill(out, 0);
  const auto clear = [&](std::span<Complex> part) {
    if (!clears_all) device_->fill(part, 0);
  };
  for (int row = 0; row < rows; ++row, ++stream.beam) {
    const io::StreamGroup group = storage.frames.group_of(stream, storage.streams);
    std::int64_t done = chunk_.positions.begin;
    const auto next = [&](std::int64_t end) {
      const std::int64_t begin = std::exchange(done, end);
      return out.subspan(row * stride + (begin - chunk_.positions.begin), end - begin);
    };
    clear(next(recorded_.begin));
    for (const Piece& piece : pieces_) {
      if (*piece.group != group) continue;
      device_->fill(next(piece.run.position), io::missing_sample);
      const std::span<Complex> part = next(piece.run.position + piece.run.samples);
      parts.push_back({storage.frames.locate(stream, *piece.group, piece.run.samples),
                       stored + piece.offset_bytes, part.data(), part.size()});
      pieces.push_back(&piece);
    }
    device_->fill(next(recorded_.end), io::missing_sample);
    clear(next(chunk_.positions.begin + static_cast<std::int64_t>(stride)));
  }
  device_->unpack_all(parts);
  for (std::size_t index = 0; index < parts.size(); ++index)
    mend_piece(*pieces[index], {parts[index].out, parts[index].count});
}

void FrontEnd::channelise(const std::shared_ptr<const kernels::FilterBank>& bank,
                          std::int64_t samples, std::span<const int> subbands,
                          std::span<Complex* const> outputs) {
  if (std::exchange(bank_, bank) != bank) channeliser_ = device_->make_channeliser(*bank);
  stage("channelise", samples * bank->decimation(),
        [&] { channeliser_->run(unpacked_.values(), samples, subbands, outputs); });
}

// The antennas lie end to end, so that one call cuts them all. Beams come after that, so that each
// subband is steered at its own frequency.
void FrontEnd::form_beams(std::span<const Band> bands,
                          const std::shared_ptr<const kernels::FilterBank>& bank,
                          std::int64_t samples, std::int64_t stride) {
  const source::Steering& steering = *chunk_.source->steering;
  const io::RecordingInfo& info = chunk_.source->info;
  const int decimation = bank ? bank->decimation() : 1;
  int lowest = bands[0].subbands.front();
  int highest = lowest;
  for (const Band& band : bands) {
    lowest = std::min(lowest, band.subbands.front());
    highest = std::max(highest, band.subbands.back());
  }
  std::vector<int> subbands;
  std::vector<float> offsets_hz;
  for (int subband = lowest; subband <= highest; ++subband) {
    subbands.push_back(subband);
    offsets_hz.push_back(bank ? static_cast<float>(info.sample_rate_hz * subband / bank->branches())
                              : 0);
  }
  std::vector<Complex*> targets(bands.size() * subbands.size());
  for (std::size_t beam = 0; beam < bands.size(); ++beam) {
    for (auto target = bands[beam].targets.begin(); const int subband : bands[beam].subbands) {
      targets[beam * subbands.size() + subband - lowest] = *target++;
    }
  }

  const auto [beam, polarization, channel] = bands[0].stream;
  const double center_hz = info.center_frequency_hz[channel] + chunk_.stretch->frequency_offset_hz;
  const std::int64_t start = chunk_.positions.begin + (bank ? bank->lead_samples() : 0);
  constexpr int tile = kernels::beam_tile_samples;
  std::vector<kernels::Steer> steers;
  steers.reserve((samples / tile + 1) * bands.size() * steering.antennas());
  for (std::int64_t middle = tile / 2; middle < samples + tile / 2; middle += tile) {
    const source::Steering::Moment moment =
        steering.moment_at(chunk_.stretch->time_s +
                           static_cast<double>(start + middle * decimation) / info.sample_rate_hz);
    for (const Band& band : bands) steering.add_steers(moment, band.stream.beam, center_hz, steers);
  }

  const Complex* antennas = unpacked_.values().data();
  if (bank) {
    const std::int64_t each = steering.antennas() * stride;
    const std::span all = antennas_.hold(*device_, subbands.size() * each);
    std::vector<Complex*> outputs;
    for (std::size_t at = 0; at < all.size(); at += each) outputs.push_back(&all[at]);
    channelise(bank, each - stride + samples, subbands, outputs);
    antennas = all.data();
  }
  stage("beamform", std::ssize(bands) * samples * decimation, [&] {
    device_->form_beams({antennas, stride, samples, steering.gains(channel, polarization),
                         offsets_hz, steers, targets});
  });
}

std::vector<Hole> FrontEnd::cut_subbands(std::span<const Band> bands,
                                         const std::shared_ptr<const kernels::FilterBank>& bank,
                                         std::int64_t samples, std::int64_t shortest_constant_run) {
  const Band& band = bands.front();
  const source::Storage& storage = chunk_.source->storage;
  if (!bank && !storage.is_array) {
    stage("unpack", recorded_.size(),
          [&] { unpack(band.stream, std::span(band.targets[0], samples)); });
    return {};
  }
  const int rows = storage.rows();
  const int decimation = bank ? bank->decimation() : 1;
  // In an array's rows, each subband has whole tiles.
  const std::int64_t unit = storage.is_array ? decimation * kernels::beam_tile_samples : 1;
  const std::int64_t stride = (chunk_.positions.size() + unit - 1) / unit * unit;
  const std::span unpacked = unpacked_.hold(*device_, rows * stride);
  std::vector<Hole> holes;
  stage("unpack", rows * recorded_.size(), [&] {
    io::StreamIndex first = band.stream;
    if (storage.is_array) first.beam = 0;
    unpack_rows(first, rows, unpacked);
    const std::span recorded = unpacked.subspan(recorded_.begin - chunk_.positions.begin,
                                                (rows - 1) * stride + recorded_.size());
    holes = find_holes(*device_, recorded, recorded_.begin, band.stream.polarization,
                       shortest_constant_run);
    join_holes(holes, decimation - 1);
  });
  if (storage.is_array) {
    form_beams(bands, bank, samples, stride / decimation);
  } else {
    channelise(bank, samples, band.subbands, band.targets);
  }
  return rows > 1 ? holes_in_every_row(holes, recorded_, rows, stride) : holes;
}

device::Profile FrontEnd::profile() const {
  device::Profile profile{{}, device_->uploaded_bytes(), device_->downloaded_bytes()};
  profile.add(profile_);
  return profile;
}

void share_reading(const source::Source& source, int threads, std::size_t count,
                   const ReadingJob& job) {
  std::mutex turn;
  std::atomic<std::size_t> next = 0;
  const auto work = [&](int thread) {
    for (;;) {
      auto in_order = source.storage.frames.any_thread ? std::unique_lock<std::mutex>{}
                                                       : std::unique_lock{turn};
      const std::size_t index = next++;
      if (index >= count) return;
      try {
        job(thread, index, [&] { in_order = {}; });
      } catch (...) {
        next = count;
        throw;
      }
    }
  };
  std::vector<std::future<void>> others;
  for (int thread = 1; thread < threads && std::cmp_less(thread, count); ++thread) {
    others.push_back(std::async(std::launch::async, work, thread));
  }
  work(0);
  for (std::future<void>& other : others) other.get();
}

}  // namespace multibeam::frontend
