#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "src/search/layout/sources.h"

namespace multibeam::search {

// What an engine searches in one call: one window of one subband of one beam.
struct Block {
  std::int64_t id = 0;  // its place in the order of the output
  int input = 0;
  int window_index = 0;
  int beam = 0;
  int channel = 0;
  int subband = 0;
  const Layout* layout = nullptr;

  [[nodiscard]] const Window& window() const { return layout->windows[window_index]; }
  [[nodiscard]] const Recipe& recipe() const { return layout->recipes[window().recipe]; }
  [[nodiscard]] double start_s() const { return layout->time_s(window(), window().start); }
  [[nodiscard]] Range owned_s() const { return layout->owned_s(window()); }
  // Both on the sky.
  [[nodiscard]] double center_hz() const;
  [[nodiscard]] Range owned_hz() const;
};

// The selected blocks of all inputs, by input, window, beam, channel and subband.
class Schedule {
 public:
  // Throws io::InputError if the selection is empty.
  Schedule(std::vector<Source> sources, Selection selection, io::Shard shard);

  [[nodiscard]] const std::vector<Source>& sources() const { return sources_; }
  [[nodiscard]] const Selection& selection() const { return selection_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] Block at(std::int64_t id) const;
  // The blocks whose detections this shard writes.
  [[nodiscard]] std::int64_t shard_begin() const { return shard_begin_; }
  [[nodiscard]] std::int64_t shard_end() const { return shard_end_; }
  // Those, and the neighbours in earlier shards that they are checked against for doubles.
  [[nodiscard]] bool needs(std::int64_t id) const;

  // The neighbour in the subband below, and the one that overlaps from the window before.
  [[nodiscard]] std::optional<std::int64_t> below(const Block& block) const;
  [[nodiscard]] std::optional<std::int64_t> before(const Block& block) const;
  // One past the last block that is cut from the same samples as this one.
  [[nodiscard]] std::int64_t band_end(std::int64_t id) const;

 private:
  struct Band {
    int input, window, beam, channel;
    int first_subband, subbands;
    std::int64_t first_id;
  };

  void add_bands(int input);
  [[nodiscard]] std::int64_t shard_start(int index, int count) const;
  [[nodiscard]] const Band& band_of(std::int64_t id) const;
  [[nodiscard]] std::optional<std::int64_t> find(const Block& block, int window) const;

  std::vector<Source> sources_;
  Selection selection_;
  std::vector<Band> bands_;
  std::int64_t size_ = 0;
  std::int64_t shard_begin_ = 0;
  std::int64_t shard_end_ = 0;
};

}  // namespace multibeam::search
