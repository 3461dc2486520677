#include "src/run/task_queue.h"

#include <algorithm>

namespace multibeam::run {

void JournalQueue::add(const ShardTasks& tasks) {
  const std::scoped_lock lock{mutex_};
  for (std::int64_t id = tasks_.end(); id < tasks.end(); ++id) {
    if (tasks.needs(id)) (journal_.has(id) ? resumed_ : to_do_).add(search_.task(id));
  }
  tasks_ = tasks;
}

std::vector<std::int64_t> JournalQueue::take(int workers, const std::stop_token& /*stop*/) {
  const std::scoped_lock lock{mutex_};
  // Batches shrink towards the end, so that several devices finish together.
  const std::int64_t left = to_do_.tasks - given_;
  const std::int64_t most =
      devices_ > 1 ? std::max<std::int64_t>(workers, left / (2 * std::int64_t{devices_})) : left;
  std::vector<std::int64_t> batch;
  for (std::int64_t end = tasks_.end(); next_ < end && std::ssize(batch) < most; ++next_) {
    if (journal_.has(next_) || !tasks_.needs(next_)) continue;
    if (batch.empty()) end = std::min(end, search_.batch_end(next_));
    batch.push_back(next_);
  }
  given_ += std::ssize(batch);
  return batch;
}

void JournalQueue::hand_in(std::string report, const std::stop_token& /*stop*/) {
  const Report::Head head = decode_head(report);
  const std::scoped_lock lock{mutex_};
  journal_.append(report);
  if (head.last) done_.add(search_.task(head.task));
}

Tally JournalQueue::done() const {
  const std::scoped_lock lock{mutex_};
  return done_;
}

}  // namespace multibeam::run
