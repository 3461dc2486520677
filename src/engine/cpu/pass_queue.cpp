#include "src/engine/cpu/pass_queue.h"

#include <ctime>
#include <utility>

namespace multibeam::engine::cpu {
namespace {

constexpr std::size_t most_waiting_hits = 1 << 17;
constexpr std::size_t most_open_passes = 1 << 14;
constexpr std::chrono::milliseconds progress_interval{100};

// Changes every few milliseconds. Checkpoints can be too close together for a finer clock.
long coarse_tick() {
  timespec now{};
  ::clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
  return now.tv_nsec >> 22;
}

}  // namespace

PassQueue::PassQueue(const Plan& plan, const SearchCallbacks& callbacks)
    : plan_{plan}, callbacks_{callbacks}, collector_{plan, callbacks} {
  read_scores();
}

void PassQueue::stop() {
  const std::scoped_lock lock{mutex_};
  stopped_ = true;
  changed_.notify_all();
}

bool PassQueue::has_news() const {
  return !open_.empty() && (open_.front().finished || !open_.front().batches.empty());
}

// The callbacks may be slow, so they run unlocked.
void PassQueue::collect(std::unique_lock<std::mutex>& lock) {
  do {
    std::vector<kernels::HitBatch> batches;
    while (has_news()) {
      Slot& slot = open_.front();
      for (kernels::HitBatch& batch : slot.batches) batches.push_back(std::move(batch));
      slot.batches.clear();
      if (!slot.finished) break;
      open_.pop_front();
      ++first_open_pass_;
    }
    const double done =
        static_cast<double>(first_open_pass_) / static_cast<double>(plan_.passes.size());
    lock.unlock();
    std::size_t hits = 0;
    for (kernels::HitBatch& batch : batches) {
      hits += batch.hits.size();
      collector_.add(batch);
    }
    if (callbacks_.progress && Clock::now() >= next_progress_) {
      callbacks_.progress(done);
      next_progress_ = Clock::now() + progress_interval;
    }
    if (collector_.overflowed()) throw Stopped{};
    lock.lock();
    waiting_hits_ -= hits;
    read_scores();
    changed_.notify_all();
  } while (has_news());
}

void PassQueue::read_scores() {
  for (std::size_t detector = 0; detector < to_beat_.size(); ++detector) {
    to_beat_[detector] = collector_.score_to_beat(static_cast<kernels::Detector>(detector));
  }
}

template <class Condition>
void PassQueue::Worker::wait_until(std::unique_lock<std::mutex>& lock, const Condition& holds) {
  while (true) {
    if (leads_) queue_.collect(lock);
    if (queue_.stopped_) throw Stopped{};
    if (holds()) return;
    queue_.changed_.wait_for(lock, progress_interval);
  }
}

bool PassQueue::Worker::next_pass() {
  std::unique_lock lock{queue_.mutex_};
  if (std::exchange(has_pass_, false)) hand_in(true);
  const auto all_dealt = [&] { return queue_.next_pass() == queue_.plan_.passes.size(); };
  wait_until(lock, [&] {
    if (all_dealt()) return !leads_ || queue_.open_.empty();
    return queue_.waiting_hits_ < most_waiting_hits && queue_.open_.size() < most_open_passes;
  });
  if (all_dealt()) return false;
  start_pass(static_cast<std::uint32_t>(queue_.next_pass()), queue_.to_beat_);
  queue_.open_.emplace_back();
  has_pass_ = true;
  return true;
}

void PassQueue::Worker::checkpoint() {
  if (queue_.stopped_.load(std::memory_order_relaxed)) throw Stopped{};
  if (!leads_) return;
  const long tick = coarse_tick();
  if (std::exchange(last_tick_, tick) != tick) {
    std::unique_lock lock{queue_.mutex_};
    queue_.collect(lock);
  }
}

// The earliest open pass waits only for its own hits to be collected, so it always gets on.
void PassQueue::Worker::drain() {
  std::unique_lock lock{queue_.mutex_};
  hand_in(false);
  wait_until(lock, [&] {
    return queue_.waiting_hits_ < most_waiting_hits ||
           (pass_ == queue_.first_open_pass_ && queue_.open_.front().batches.empty());
  });
}

void PassQueue::Worker::hand_in(bool finished) {
  Slot& slot = queue_.open_[pass_ - queue_.first_open_pass_];
  slot.finished = finished;
  queue_.waiting_hits_ += batch_.hits.size();
  if (!batch_.hits.empty()) slot.batches.push_back(std::exchange(batch_, {}));
  queue_.changed_.notify_all();
}

}  // namespace multibeam::engine::cpu
