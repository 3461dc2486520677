#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <stop_token>

namespace multibeam::search {

class Worker;

// The work that waits for the workers. Jobs may add more jobs.
class JobQueue {
 public:
  using Job = std::function<void(Worker&)>;

  // Loading goes ahead of searching, because the reader waits for its buffers.
  void add_loading(Job job) { add(loading_, std::move(job)); }
  void add_search(Job job) { add(searches_, std::move(job)); }

  // Runs jobs until the queue is stopped.
  void serve(Worker& worker, const std::stop_token& stop);

  // Waits until nothing is queued and at most `busy` workers have a job. Throws Stopped.
  void wait_until_slack(int busy, const std::stop_token& stop);

 private:
  void add(std::deque<Job>& jobs, Job job);

  std::mutex mutex_;
  std::condition_variable_any added_, changed_;
  std::deque<Job> loading_, searches_;
  int busy_ = 0;
};

}  // namespace multibeam::search
