#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <deque>
#include <mutex>

#include "kernels/cpu/hit_sink.h"
#include "src/engine/collector.h"

namespace multibeam::engine::cpu {

// Deals one block's passes to threads, and brings their hits to the collector in search order.
// Threads wait while too many hits do, which bounds memory. Only the leading thread, the one that
// called Engine::search(), collects and calls back; it does so between steps of its own passes.
class PassQueue {
 public:
  // Unwinds a thread once the block has overflowed or been abandoned.
  struct Stopped {};

  // One thread's end of the queue.
  class Worker final : public kernels::cpu::HitSink {
   public:
    Worker(PassQueue& queue, bool leads) : queue_{queue}, leads_{leads} {}

    // Hands in the last pass and takes the next. When there is none it returns false, which the
    // leading thread does only once everything is collected.
    bool next_pass();
    [[nodiscard]] std::uint32_t pass() const { return pass_; }
    void checkpoint() override;

   private:
    void drain() override;
    void hand_in(bool finished);
    template <class Condition>
    void wait_until(std::unique_lock<std::mutex>& lock, const Condition& holds);

    PassQueue& queue_;
    bool leads_;
    bool has_pass_ = false;
    long last_tick_ = 0;
  };

  PassQueue(const Plan& plan, const SearchCallbacks& callbacks);

  // From any thread.
  void stop();

  // Once the threads are done.
  [[nodiscard]] Collector& collector() { return collector_; }

 private:
  using Clock = std::chrono::steady_clock;

  struct Slot {
    std::vector<kernels::HitBatch> batches;
    bool finished = false;
  };

  void collect(std::unique_lock<std::mutex>& lock);
  void read_scores();
  [[nodiscard]] bool has_news() const;
  [[nodiscard]] std::size_t next_pass() const { return first_open_pass_ + open_.size(); }

  const Plan& plan_;
  const SearchCallbacks& callbacks_;
  Collector collector_;
  Clock::time_point next_progress_ = Clock::now();
  std::atomic<bool> stopped_ = false;

  std::mutex mutex_;  // guards all below
  std::condition_variable changed_;
  std::deque<Slot> open_;  // the passes that are dealt and not yet collected
  std::size_t first_open_pass_ = 0;
  std::size_t waiting_hits_ = 0;
  kernels::cpu::DetectorScores to_beat_{};
};

}  // namespace multibeam::engine::cpu
