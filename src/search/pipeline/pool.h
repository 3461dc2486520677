#pragma once

#include <condition_variable>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <stop_token>
#include <vector>

namespace multibeam::search {

// Unwinds a thread whose pipeline has been asked to stop.
struct Stopped : std::exception {};

// A bounded number of things that threads borrow. Those used last are lent first, and none is made
// until it is needed. Every lease must end before the pool does.
template <class T>
class Pool {
  struct GiveBack {
    Pool* pool = nullptr;
    void operator()(T* item) const {
      {
        const std::scoped_lock lock{pool->mutex_};
        pool->free_.push_back(item);
      }
      pool->returned_.notify_one();
    }
  };

 public:
  using Lease = std::unique_ptr<T, GiveBack>;

  explicit Pool(std::int64_t capacity) : capacity_{capacity} { free_.reserve(capacity); }

  // Waits for one, which is default-constructed if it is new. Throws Stopped.
  Lease borrow(const std::stop_token& stop) {
    std::unique_lock lock{mutex_};
    returned_.wait(lock, stop, [this] { return !free_.empty() || std::ssize(items_) < capacity_; });
    if (stop.stop_requested()) throw Stopped{};
    if (free_.empty()) return {items_.emplace_back(std::make_unique<T>()).get(), {this}};
    T* item = free_.back();
    free_.pop_back();
    return {item, {this}};
  }

  // Only while no other thread uses the pool.
  [[nodiscard]] const std::vector<std::unique_ptr<T>>& items() const { return items_; }

 private:
  std::int64_t capacity_;
  std::mutex mutex_;
  std::condition_variable_any returned_;
  std::vector<std::unique_ptr<T>> items_;
  std::vector<T*> free_;
};

}  // namespace multibeam::search
