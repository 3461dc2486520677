#pragma once

#include <cstdint>
#include <mutex>
#include <stop_token>
#include <string>
#include <vector>

#include "src/run/journal.h"
#include "src/run/shard.h"

namespace multibeam::run {

// Where workers get their tasks and hand in the reports. Any thread may call it.
class TaskQueue {
 public:
  virtual ~TaskQueue() = default;
  // A batch for this many workers, or nothing when all are given out. Both may throw Stopped.
  virtual std::vector<std::int64_t> take(int workers, const std::stop_token& stop) = 0;
  virtual void hand_in(std::string report, const std::stop_token& stop) = 0;
};

struct Tally {
  std::int64_t tasks = 0;
  double weight = 0;
  double samples = 0;

  void add(const Task& task) {
    ++tasks;
    weight += task.weight;
    samples += task.samples;
  }
};

// Gives out in order the tasks that the journal lacks, and journals their reports.
class JournalQueue final : public TaskQueue {
 public:
  // `devices` is the number that it serves, on all ranks.
  JournalQueue(const Search& search, Journal& journal, int devices)
      : search_{search}, journal_{journal}, devices_{devices} {}

  // `tasks` include those that were added before.
  void add(const ShardTasks& tasks);

  std::vector<std::int64_t> take(int workers, const std::stop_token& stop) override;
  void hand_in(std::string report, const std::stop_token& stop) override;

  [[nodiscard]] const Tally& resumed() const { return resumed_; }
  [[nodiscard]] const Tally& to_do() const { return to_do_; }
  [[nodiscard]] Tally done() const;  // of to_do()

 private:
  const Search& search_;
  Journal& journal_;
  int devices_;
  Tally resumed_, to_do_;
  mutable std::mutex mutex_;
  ShardTasks tasks_{0, 0};
  Tally done_;
  std::int64_t next_ = 0;
  std::int64_t given_ = 0;
};

}  // namespace multibeam::run
