#include "src/voltage/loader.h"

#include <algorithm>

#include "io/error.h"
#include "src/run/search.h"

namespace multibeam::voltage {
namespace {

// Stands for a recording that has gone during the run, so that the other inputs are still searched.
class LostRecording final : public io::ComputedRecording {
 public:
  LostRecording(const io::RecordingInfo& info, std::string cause)
      : info_{info}, cause_{std::move(cause)} {}

  [[nodiscard]] const io::RecordingInfo& info() const override { return info_; }

 private:
  void compute(io::StreamIndex /*stream*/, std::int64_t /*first*/,
               std::span<io::Sample> /*out*/) override {
    throw io::InputError{cause_};
  }

  const io::RecordingInfo& info_;
  std::string cause_;
};

}  // namespace

Loader::Loader(const Schedule& schedule, BlockStore& store, int threads, std::optional<int> gpu,
               bool timed)
    : schedule_{schedule}, store_{store} {
  while (std::ssize(readers_) < threads) readers_.emplace_back(gpu, timed);
}

void Loader::open(const Block& block) {
  const Layout& layout = *block.layout;
  const bool is_open = std::exchange(input_, block.input) == block.input;
  if (is_open && source_->info.samples >= layout.info.samples) return;  // or a pipe has grown
  if (!layout.subbands.cut()) {
    bank_.reset();
  } else if (!bank_ || bank_->branches() != layout.subbands.branches()) {
    bank_ = std::make_shared<const kernels::FilterBank>(layout.subbands.branches());
  }
  const run::Source& input = schedule_.sources()[input_];
  try {
    source_ = run::samples_of(input);
    const io::RecordingInfo& now = source_->info;
    if (now.samples < layout.info.samples || now.beams.size() != layout.info.beams.size() ||
        now.center_frequency_hz != layout.info.center_frequency_hz ||
        source_->storage != layout.storage) {
      throw io::InputError{input.input.path.string() + ": changed during the run"};
    }
  } catch (const io::InputError& error) {
    if (layout.storage.is_array) throw;
    source_ = std::make_shared<const source::Source>(source::Source{
        std::make_shared<LostRecording>(layout.info, error.what()), layout.info, layout.storage});
  }
}

// Writes some samples of the streams' blocks, from the chunk that the reader holds.
std::vector<Hole> Loader::deliver(Reader& reader, const Block& block, kernels::Interval samples,
                                  std::span<const Stream> streams) {
  kernels::Device& device = reader.front_end.device();
  const std::int64_t count = samples.size();
  const std::int64_t first =
      streams[0].index.polarization * block.plan_inputs().shape.samples + samples.begin;
  std::vector<const BlockStore::Slot*> in_scratch;
  for (const Stream& stream : streams) {
    for (const BlockStore::Slot* slot : stream.slots) {
      if (slot->samples == nullptr) in_scratch.push_back(slot);
      if (!device.is_cpu() && !slot->on_gpu)
        reader.downloaded_bytes += count * sizeof(kernels::Complex);
    }
  }
  const std::span spare = reader.for_scratch.hold(device, in_scratch.size() * count);
  std::vector<frontend::Band> bands;
  for (kernels::Complex* next = spare.data(); const Stream& stream : streams) {
    bands.push_back({stream.index, stream.subbands});
    for (const BlockStore::Slot* slot : stream.slots) {
      bands.back().targets.push_back(slot->samples ? slot->samples + first
                                                   : std::exchange(next, next + count));
    }
  }
  std::vector<Hole> holes =
      reader.front_end.cut_subbands(bands, bank_, count, shortest_constant_run(block));
  if (in_scratch.empty()) return holes;
  device.wait();
  reader.front_end.stage("scratch", std::ssize(spare), [&] {
    for (std::size_t index = 0; index < in_scratch.size(); ++index) {
      store_.write(*in_scratch[index], first, spare.subspan(index * count, count));
    }
  });
  return holes;
}

// Past the last of the batch's jobs, they start again.
void Loader::read(const Batch& batch, kernels::Interval jobs, const std::stop_token& stop) {
  const Block& block = batch.blocks.front().block;
  const Layout& layout = *block.layout;
  const std::int64_t samples = block.plan_inputs().shape.samples;
  const std::int64_t step = layout.chunk_samples(block.plan_inputs());
  std::mutex flaws_mutex;
  const auto read_chunk = [&](int thread, std::size_t index,
                              const std::function<void()>& has_read) {
    if (stop.stop_requested()) throw run::Stopped{};
    Reader& reader = readers_[thread];
    const std::int64_t job = (jobs.begin + static_cast<std::int64_t>(index)) % batch.jobs();
    const Reading& reading = batch.readings[job / batch.chunks];
    const std::int64_t first = job % batch.chunks * step;
    const kernels::Interval part{first, std::min(first + step, samples)};
    const std::vector<frontend::Damage> damage = reader.front_end.read(
        {source_.get(), &layout.stretches[block.window().stretch], reading.groups,
         layout.subbands.input_of(block.window().start + first, part.size())});
    has_read();
    reader.front_end.upload();
    for (const std::vector<Stream>& streams : reading.deliveries) {
      const std::vector<Hole> holes = deliver(reader, block, part, streams);
      const std::scoped_lock lock{flaws_mutex};
      for (const Stream& stream : streams) {
        std::ranges::copy(holes, std::back_inserter(stream.flaws->holes));
        std::ranges::copy(damage, std::back_inserter(stream.flaws->damage));
      }
    }
  };
  frontend::share_reading(*source_, static_cast<int>(readers_.size()), jobs.size(), read_chunk);
  for (const Reader& reader : readers_) reader.front_end.device().wait();
}

Loader::Batch Loader::batch_of(
    std::span<const std::int64_t> ids,
    const std::function<std::shared_ptr<const BlockStore::Slot>()>& take_slot) {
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
    loaded.push_back({block, take_slot(), flaws.back()});
    for (Stream& stream : std::span{streams}.last(layout.info.polarizations)) {
      stream.subbands.push_back(layout.subbands.bank_index(block.subband));
      stream.slots.push_back(loaded.back().slot.get());
    }
  }

  std::vector<Reading> readings;
  for (Stream& stream : streams) {
    const std::vector<io::StreamGroup> groups = layout.storage.groups_for(stream.index);
    auto reading = std::ranges::find(readings, groups, &Reading::groups);
    if (reading == readings.end()) reading = readings.insert(reading, {groups});
    std::vector<std::vector<Stream>>& deliveries = reading->deliveries;
    const std::size_t delivery =
        layout.storage.is_array ? stream.index.polarization : deliveries.size();
    if (delivery == deliveries.size()) deliveries.emplace_back();
    deliveries[delivery].push_back(std::move(stream));
  }
  const std::int64_t step = layout.chunk_samples(first.plan_inputs());
  return {std::move(loaded), std::move(readings), std::move(flaws),
          (first.plan_inputs().shape.samples + step - 1) / step};
}

std::vector<LoadedBlock> Loader::load(std::span<const std::int64_t> ids,
                                      const std::stop_token& stop) {
  Batch batch = batch_of(ids, [&] { return store_.take(stop); });
  read(batch, {0, batch.jobs()}, stop);
  for (const std::shared_ptr<Flaws>& band : batch.flaws) band->join();
  return std::move(batch.blocks);
}

Pace Loader::time_loading(std::span<const std::int64_t> ids,
                          const std::shared_ptr<const BlockStore::Slot>& slot) {
  const Batch batch = batch_of(ids, [&] { return slot; });
  const std::int64_t first = std::min(2 * std::ssize(readers_), batch.jobs());
  const bool is_cut = batch.blocks.front().block.layout->subbands.cut();
  const std::int64_t then =
      std::max(std::min(12 * std::ssize(readers_), batch.jobs()), is_cut ? 0 : batch.chunks);
  const auto seconds_of = [&](kernels::Interval jobs) {
    const device::Clock::time_point start = device::Clock::now();
    read(batch, jobs, {});
    return device::seconds_since(start);
  };
  const double first_s = seconds_of({0, first});
  const double job_s = seconds_of({first, first + then}) / static_cast<double>(then);
  return {std::max(first_s - job_s * static_cast<double>(first), 0.0),
          job_s * static_cast<double>(batch.jobs())};
}

device::Profile Loader::profile() const {
  device::Profile profile;
  for (const Reader& reader : readers_) {
    profile.add(reader.front_end.profile());
    profile.downloaded_bytes += reader.downloaded_bytes;
  }
  return profile;
}

std::vector<device::TimeSpan> Loader::uploads() const {
  std::vector<device::TimeSpan> all;
  for (const Reader& reader : readers_)
    std::ranges::copy(reader.front_end.uploads(), std::back_inserter(all));
  return all;
}

}  // namespace multibeam::voltage
