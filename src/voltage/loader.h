#pragma once

#include <deque>

#include "src/frontend/front_end.h"
#include "src/voltage/block/flaws.h"
#include "src/voltage/block_store.h"

namespace multibeam::voltage {

struct LoadedBlock {
  Block block;
  std::shared_ptr<const BlockStore::Slot> slot;
  std::shared_ptr<Flaws> flaws;  // its band's; a band that is left whole has no holes listed yet
};

struct Pace {
  double start_s = 0;  // once, for what is allocated and planned on first use
  double each_s = 0;
};

// The corner turn: it takes the samples of a batch through the front end once, in the order of
// time, and leaves them in the block store in the order of frequency.
class Loader {
 public:
  // With `timed`, a GPU finishes each stage before the next is queued.
  Loader(const Schedule& schedule, BlockStore& store, int threads, std::optional<int> gpu,
         bool timed);

  // `ids` are ascending, and of one window. Throws run::Stopped.
  std::vector<LoadedBlock> load(std::span<const std::int64_t> ids, const std::stop_token& stop);

  // What load() would take, by timing a few of its chunks. They all land in `slot`.
  Pace time_loading(std::span<const std::int64_t> ids,
                    const std::shared_ptr<const BlockStore::Slot>& slot);

  [[nodiscard]] device::Profile profile() const;
  [[nodiscard]] std::vector<device::TimeSpan> uploads() const;

 private:
  // The blocks that are cut from one polarisation of one band.
  struct Stream {
    io::StreamIndex index;
    std::vector<int> subbands;  // the filter bank's numbers
    std::vector<const BlockStore::Slot*> slots;
    Flaws* flaws = nullptr;  // the band's
  };
  // Streams that come from the same bytes.
  struct Reading {
    std::vector<io::StreamGroup> groups;
    // Each has one stream, or an array's beams in one polarisation.
    std::vector<std::vector<Stream>> deliveries;
  };
  struct Batch {
    std::vector<LoadedBlock> blocks;
    std::vector<Reading> readings;
    std::vector<std::shared_ptr<Flaws>> flaws;  // by band
    std::int64_t chunks = 0;                    // of each reading

    [[nodiscard]] std::int64_t jobs() const { return chunks * std::ssize(readings); }
  };
  struct Reader {
    Reader(std::optional<int> gpu, bool timed) : front_end{gpu, timed} {}

    frontend::FrontEnd front_end;
    kernels::Array<kernels::Complex> for_scratch{kernels::Device::Place::host};
    std::int64_t downloaded_bytes = 0;  // into slots on the host
  };

  void open(const Block& block);
  Batch batch_of(std::span<const std::int64_t> ids,
                 const std::function<std::shared_ptr<const BlockStore::Slot>()>& take_slot);
  void read(const Batch& batch, kernels::Interval jobs, const std::stop_token& stop);
  std::vector<Hole> deliver(Reader& reader, const Block& block, kernels::Interval samples,
                            std::span<const Stream> streams);

  const Schedule& schedule_;
  BlockStore& store_;
  std::deque<Reader> readers_;

  int input_ = -1;
  source::SourcePointer source_;
  std::shared_ptr<const kernels::FilterBank> bank_;  // null if the band is left whole
};

}  // namespace multibeam::voltage
