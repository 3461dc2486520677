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
// workers. They start at once, and stop when this is destroyed.
class Threads {
 public:
  // With `shared`, tasks are taken as late as can be, which leaves the rest to other devices.
  Threads(const Search& search, std::vector<std::unique_ptr<Workers>> devices, TaskQueue& queue,
          bool shared);
  Threads(const Threads&) = delete;
  Threads& operator=(const Threads&) = delete;
  ~Threads() { stop_.request_stop(); }

  // Whether every task is handed in. Throws what any thread threw.
  bool wait_for(std::chrono::milliseconds time);

  // When the first device was ready to read.
  [[nodiscard]] std::optional<device::Clock::time_point> started() const;
  [[nodiscard]] double weight_in_progress() const { return weight_in_progress_; }
  [[nodiscard]] device::Profile profile() const;  // once all is done

 private:
  void guarded(const std::function<void()>& work);
  void feed(Workers& workers, bool shared);
  void do_task(std::int64_t task, Job job, int worker);

  const Search& search_;
  std::vector<std::unique_ptr<Workers>> devices_;
  TaskQueue& queue_;
  std::stop_source stop_;
  std::atomic<double> weight_in_progress_ = 0;

  mutable std::mutex mutex_;
  std::condition_variable_any changed_;
  std::size_t devices_done_ = 0;
  std::exception_ptr error_;
  std::optional<device::Clock::time_point> started_;
  std::deque<std::jthread> loaders_;
};

}  // namespace multibeam::run
