#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>
#include <optional>
#include <thread>

#include "src/run/task_queue.h"

namespace multibeam::run {

// Runs the tasks of a queue. Each device has a thread that loads batches, and one for each of its
// workers. They start at once, wait while the queue is empty, and stop when this is destroyed.
class Threads {
 public:
  // With `shared`, tasks are taken as late as can be, which leaves the rest to other devices.
  Threads(const Search& search, TaskQueue& queue, bool shared);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { stop_.request_stop(); }

  // The queue has more tasks.
  void wake();
  // Whether every task so far is handed in. Throws what any thread threw.
  bool wait_for(std::chrono::milliseconds time);

  // When the first device was ready to read.
  [[nodiscard]] std::optional<device::Clock::time_point> started() const;
  [[nodiscard]] double weight_in_progress() const { return weight_in_progress_; }
  [[nodiscard]] device::Profile profile() const;  // while no task is in hand

 private:
  struct Device {
    std::unique_ptr<Workers> workers;
    int wakings = 1;  // each lasts until the device finds the queue empty
    std::int64_t unfinished = 0;
  };

  void guarded(const std::function<void()>& work);
  void change(const std::function<void()>& state);
  std::vector<std::int64_t> await_batch(Device& device, std::int64_t most_unfinished);
  void feed(Device& device, bool shared);
  void do_job(Job job, std::span<const std::int64_t> tasks, int worker);

  const Search& search_;
  TaskQueue& queue_;
  std::stop_source stop_;
  std::atomic<double> weight_in_progress_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::vector<Device> devices_;
  std::exception_ptr error_;
  std::optional<device::Clock::time_point> started_;
  std::deque<std::jthread> loaders_;
};

}  // namespace multibeam::run
