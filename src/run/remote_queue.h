#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/run/ranks.h"
#include "src/run/task_queue.h"

// Rank 0's task queue, as the other ranks reach it. Rank 0 first tells them the choice, if the run
// has a budget, and then the run's identity, which is empty if there is nothing to do. They then
// ask for tasks, send reports, and say when they are done.
namespace multibeam::run {

void tell_other_ranks(Ranks& ranks, std::string_view text);
std::string await_rank_0(Ranks& ranks);

// Rank 0's end.
class QueueServer {
 public:
  QueueServer(Ranks& ranks, TaskQueue& queue)
      : ranks_{ranks}, queue_{queue}, working_{ranks.count() - 1} {}

  // Answers what has come in. Returns whether all the other ranks are done.
  bool serve();

 private:
  Ranks& ranks_;
  TaskQueue& queue_;
  int working_;
};

// The end on any other rank.
class RemoteQueue final : public TaskQueue {
 public:
  explicit RemoteQueue(Ranks& ranks) : ranks_{ranks} {}

  std::vector<std::int64_t> take(int workers, const std::stop_token& stop) override;
  void hand_in(std::string report, const std::stop_token& stop) override;

  // Carries messages for the threads that wait in the two above.
  void exchange();
  void finish();

 private:
  Ranks& ranks_;
  std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<std::string> outbox_;
  std::vector<std::string> batches_;
};

}  // namespace multibeam::run
