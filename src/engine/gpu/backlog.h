#pragma once

#include <algorithm>
#include <deque>

#include "src/engine/collector.h"

namespace multibeam::engine {

// Hits that wait for the collector, so that the card need not. A crowded block has most of them in
// its first, short rounds.
class Backlog {
 public:
  static constexpr std::size_t most_bytes = 32 << 20;
  static constexpr std::size_t hits_at_a_time = 4096;

  explicit Backlog(Collector& collector) : collector_{collector} {}

  // A few are collected at once, which keeps the next round's bars fresh.
  void add(kernels::HitBatch&& batch) {
    bytes_ += bytes_of(rounds_.emplace_back(std::move(batch)));
    const bool are_few = rounds_.size() == 1 && rounds_[0].hits.size() < hits_at_a_time;
    collect_while([&] { return are_few; });
  }

  // It also goes on while there are too many.
  void collect_while(const auto& has_time) {
    while (!rounds_.empty() && (bytes_ > most_bytes || has_time())) {
      const kernels::HitBatch& round = rounds_.front();
      const std::size_t count = std::min(hits_at_a_time, round.hits.size() - collected_);
      collector_.add_sorted(std::span{round.hits}.subspan(collected_, count), round.profiles);
      collected_ += count;
      if (collected_ < round.hits.size()) continue;
      bytes_ -= bytes_of(round);
      collected_ = 0;
      rounds_.pop_front();
    }
  }

 private:
  static std::size_t bytes_of(const kernels::HitBatch& batch) {
    return std::span{batch.hits}.size_bytes() + batch.profiles.size();
  }

  Collector& collector_;
  std::deque<kernels::HitBatch> rounds_;
  std::size_t collected_ = 0;  // of the first round's
  std::size_t bytes_ = 0;
};

}  // namespace multibeam::engine
