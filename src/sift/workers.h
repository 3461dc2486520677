#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <thread>
#include <vector>

namespace multibeam::sift {

// Shares a loop among the cores.
struct Workers {
  // Called often on the calling thread; what it throws stops the work. Optional.
  std::function<void()> poll;

  // `body` must not throw.
  template <class Body>
  void for_each(std::size_t count, std::size_t at_a_time, const Body& body) const {
    std::atomic<std::size_t> next = 0;
    const auto run_some = [&] {
      const std::size_t first = next.fetch_add(at_a_time);
      for (std::size_t i = first; i < std::min(first + at_a_time, count); ++i) body(i);
      return first < count;
    };
    const std::size_t threads =
        std::min<std::size_t>(std::thread::hardware_concurrency(), count / at_a_time);
    std::vector<std::jthread> helpers;
    for (std::size_t helper = 1; helper < threads; ++helper) {
      helpers.emplace_back([&](const std::stop_token& stop) {
        while (!stop.stop_requested() && run_some()) {
        }
      });
    }
    while (run_some()) {
      if (poll) poll();
    }
  }
};

}  // namespace multibeam::sift
