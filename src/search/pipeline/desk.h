#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "src/search/layout/schedule.h"
#include "src/search/output/journal.h"

namespace multibeam::search {

// How many blocks a pipeline can take from one reading of a band.
struct Appetite {
  int most = 1;
  int workers = 1;
};

// Where a pipeline gets its blocks and hands in their reports. Any thread may call it.
class Desk {
 public:
  virtual ~Desk() = default;
  // Blocks of one band, or none when all are given out. These two may throw Stopped.
  virtual std::vector<std::int64_t> take(Appetite appetite, const std::stop_token& stop) = 0;
  virtual void hand_in(std::string report, const std::stop_token& stop) = 0;
};

// Blocks, and the sum of their Effort::weight().
struct Tally {
  std::int64_t blocks = 0;
  double weight = 0;
  double samples = 0;  // of the recordings

  void add(const Block& block);
};

// Deals in order the blocks that the journal lacks, and journals their reports.
class Dealer final : public Desk {
 public:
  // `takers` is the number of pipelines that it serves.
  Dealer(const Schedule& schedule, Journal& journal, int takers);

  std::vector<std::int64_t> take(Appetite appetite, const std::stop_token& stop) override;
  void hand_in(std::string report, const std::stop_token& stop) override;

  [[nodiscard]] const Tally& resumed() const { return resumed_; }
  [[nodiscard]] const Tally& to_do() const { return to_do_; }
  [[nodiscard]] Tally done() const;  // of to_do()

 private:
  const Schedule& schedule_;
  Journal& journal_;
  int takers_;
  Tally resumed_, to_do_;
  mutable std::mutex mutex_;
  Tally done_;
  std::int64_t next_ = 0;
  std::int64_t dealt_ = 0;
};

}  // namespace multibeam::search
