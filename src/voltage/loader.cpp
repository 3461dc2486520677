#include "src/voltage/loader.h"

#include <algorithm>
#include <future>
#include <map>

#include "io/error.h"
#include "src/beams/formed_beams.h"
#include "src/run/search.h"

namespace multibeam::voltage {

void Loader::open(const Block& block) {
  if (std::exchange(input_, block.input) == block.input) return;
  const Layout& layout = *block.layout;
  if (!layout.subbands.cut()) {
    bank_.reset();
  } else if (!bank_ || bank_->branches() != layout.subbands.branches()) {
    bank_ = std::make_shared<const kernels::FilterBank>(layout.subbands.branches());
  }
  const run::Source& source = schedule_.sources()[input_];
  try {
    recording_ = beams::with_beams(run::open_recording(source), source.overrides);
    const io::RecordingInfo& now = recording_->info();
    if (now.samples < layout.info.samples || now.beams.size() != layout.info.beams.size() ||
        now.polarizations != layout.info.polarizations ||
        now.center_frequency_hz != layout.info.center_frequency_hz ||
        beams::stored_in(*recording_).frame_layout() != layout.frames) {
      throw io::InputError{source.input.path.string() + ": changed during the run"};
    }
  } catch (const io::InputError& error) {
    recording_.reset();
    open_failure_ = error.what();
  }
}

void Loader::read_all(const std::vector<std::pair<Chunk, const Reading*>>& chunks,
                      const std::stop_token& stop) {
  const bool any_thread = chunks.front().first.block->layout->frames.any_thread;
  std::mutex turn, flaws_mutex;
  std::atomic<std::size_t> next = 0;
  const auto read_one = [&](ChunkReader& reader) {
    // A file that one thread reads at a time is read in order, which its caches need.
    auto in_order = any_thread ? std::unique_lock<std::mutex>{} : std::unique_lock{turn};
    const std::size_t index = next++;
    if (index >= chunks.size()) return false;
    if (stop.stop_requested()) throw run::Stopped{};
    const Chunk& chunk = chunks[index].first;
    const std::vector<Damage> damage = reader.read(chunk, [&](const auto&... part) {
      if (!recording_) throw io::InputError{open_failure_};
      beams::stored_in(*recording_).read_frames(part...);
    });
    in_order = {};
    reader.upload();
    for (const std::vector<Stream>& streams : chunks[index].second->deliveries) {
      const std::vector<Hole> holes = reader.deliver(streams, bank_);
      const std::scoped_lock lock{flaws_mutex};
      for (const Stream& stream : streams) {
        std::ranges::copy(holes, std::back_inserter(stream.flaws->holes));
        std::ranges::copy(damage, std::back_inserter(stream.flaws->damage));
      }
    }
    return true;
  };
  const auto read_many = [&](ChunkReader& reader) {
    try {
      while (read_one(reader)) continue;
      reader.wait();
    } catch (...) {
      next = chunks.size();
      throw;
    }
  };
  std::vector<std::future<void>> others;
  for (std::size_t index = 1; index < std::min(readers_.size(), chunks.size()); ++index) {
    others.push_back(std::async(std::launch::async, read_many, std::ref(readers_[index])));
  }
  read_many(readers_.front());
  for (std::future<void>& other : others) other.get();
}

std::vector<LoadedBlock> Loader::load(std::span<const std::int64_t> ids,
                                      const std::stop_token& stop) {
  const Block first = schedule_.at(ids.front());
  const Layout& layout = *first.layout;
  open(first);

  std::vector<LoadedBlock> loaded;
  std::vector<Stream> streams;
  std::vector<std::shared_ptr<Flaws>> flaws;  // by band
  for (const std::int64_t id : ids) {
    const Block block = schedule_.at(id);
    if (loaded.empty() || id >= schedule_.band_end(loaded.back().block.id)) {
      flaws.push_back(std::make_shared<Flaws>());
      for (int polarization = 0; polarization < layout.info.polarizations; ++polarization) {
        streams.push_back({{block.beam, polarization, block.channel}, {}, {}, flaws.back().get()});
      }
    }
    loaded.push_back({block, store_.take(stop), flaws.back()});
    for (Stream& stream : std::span{streams}.last(layout.info.polarizations)) {
      stream.subbands.push_back(layout.subbands.bank_index(block.subband));
      stream.slots.push_back(loaded.back().slot.get());
    }
  }

  const beams::FormedBeams* formed = beams::as_formed(recording_.get());
  if (layout.antennas && formed == nullptr) throw io::InputError{open_failure_};
  std::map<std::tuple<int, int, int>, Reading> readings;
  for (Stream& stream : streams) {
    std::vector<io::StreamGroup> groups = layout.groups_for(stream.index);
    const io::StreamIndex key = groups.front().first;
    Reading& reading = readings[{key.beam, key.channel, key.polarization}];
    reading.groups = std::move(groups);
    reading.deliveries.resize(layout.antennas ? layout.info.polarizations
                                              : reading.deliveries.size() + 1);
    (layout.antennas ? reading.deliveries[stream.index.polarization] : reading.deliveries.back())
        .push_back(std::move(stream));
  }
  std::vector<std::pair<Chunk, const Reading*>> chunks;
  const std::int64_t samples = first.recipe().shape.samples;
  const std::int64_t step = layout.chunk_samples(first.recipe());
  for (const auto& [key, reading] : readings) {
    for (std::int64_t done = 0; done < samples; done += step) {
      chunks.emplace_back(Chunk{&first, reading.groups, done, std::min(step, samples - done),
                                formed != nullptr ? &formed->steering() : nullptr},
                          &reading);
    }
  }
  read_all(chunks, stop);
  for (const std::shared_ptr<Flaws>& band : flaws) band->join();
  return loaded;
}

}  // namespace multibeam::voltage
