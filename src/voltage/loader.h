#pragma once

#include <deque>

#include "src/voltage/chunk_reader.h"

namespace multibeam::voltage {

struct LoadedBlock {
  Block block;
  std::shared_ptr<const BlockStore::Slot> slot;
  std::shared_ptr<Flaws> flaws;  // its band's; a band that is left whole has no holes listed yet
};

// The corner turn: it reads the samples of a batch once, in the order of time, and leaves them in
// the block store in the order of frequency.
class Loader {
 public:
  Loader(const Schedule& schedule, BlockStore& store, std::deque<ChunkReader>& readers)
      : schedule_{schedule}, store_{store}, readers_{readers} {}

  // `ids` are ascending, and of one window. Throws run::Stopped.
  std::vector<LoadedBlock> load(std::span<const std::int64_t> ids, const std::stop_token& stop);

 private:
  // Streams that come from the same bytes.
  struct Reading {
    std::vector<io::StreamGroup> groups;
    std::vector<std::vector<Stream>> deliveries;  // see ChunkReader::deliver
  };

  void open(const Block& block);
  void read_all(const std::vector<std::pair<Chunk, const Reading*>>& chunks,
                const std::stop_token& stop);

  const Schedule& schedule_;
  BlockStore& store_;
  std::deque<ChunkReader>& readers_;

  int input_ = -1;
  std::shared_ptr<io::Recording> recording_;
  std::string open_failure_;
  std::shared_ptr<const kernels::FilterBank> bank_;  // null if the band is left whole
};

}  // namespace multibeam::voltage
