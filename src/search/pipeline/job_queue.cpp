#include "src/search/pipeline/job_queue.h"

#include <utility>

#include "src/search/pipeline/pool.h"

namespace multibeam::search {

void JobQueue::add(std::deque<Job>& jobs, Job job) {
  {
    const std::scoped_lock lock{mutex_};
    jobs.push_back(std::move(job));
  }
  added_.notify_one();
}

void JobQueue::serve(Worker& worker, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  for (;;) {
    added_.wait(lock, stop, [this] { return !loading_.empty() || !searches_.empty(); });
    if (stop.stop_requested()) return;
    std::deque<Job>& jobs = loading_.empty() ? searches_ : loading_;
    Job job = std::move(jobs.front());
    jobs.pop_front();
    ++busy_;
    lock.unlock();
    changed_.notify_all();
    std::exchange(job, nullptr)(worker);
    lock.lock();
    --busy_;
    changed_.notify_all();
  }
}

void JobQueue::wait_until_slack(int busy, const std::stop_token& stop) {
  std::unique_lock lock{mutex_};
  changed_.wait(lock, stop, [&] { return loading_.empty() && searches_.empty() && busy_ <= busy; });
  if (stop.stop_requested()) throw Stopped{};
}

}  // namespace multibeam::search
