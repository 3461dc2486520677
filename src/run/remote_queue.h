#pragma once

#include <condition_variable>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "src/run/ranks.h"
#include "src/run/task_queue.h"

// Rank 0's task queue, as the other ranks reach it. Rank 0 first sends each its run's identity, or
// word that there is nothing to do. They then ask for tasks, send reports, and say when they are
// done.
namespace multibeam::run {

// Rank 0's end.
class QueueServer {
 public:
  QueueServer(Ranks& ranks, TaskQueue& queue, const std::string& identity);
  static void dismiss(Ranks& ranks);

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
  // Waits for rank 0. Gives nothing if it has nothing to do.
  static std::optional<std::string> await_identity(Ranks& ranks);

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
