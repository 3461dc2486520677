#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <functional>
#include <span>
#include <thread>
#include <vector>

namespace multibeam::tracks {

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
        count < 2 * at_a_time
            ? 1
            : std::min<std::size_t>(std::thread::hardware_concurrency(), count / at_a_time);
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

  // Cuts the values into a few runs that are in order among themselves, and sorts each.
  template <class Value, class Less>
  void sort(std::span<Value> values, const Less& less) const {
    constexpr std::size_t least_shared = 1 << 16;
    const std::size_t parts =
        values.size() < least_shared ? 1 : std::bit_ceil(std::thread::hardware_concurrency());
    const auto start = [&](std::size_t part) {
      return values.begin() + part * values.size() / parts;
    };
    for (std::size_t width = parts; width > 1; width /= 2) {
      for_each(parts / width, 1, [&](std::size_t run) {
        std::nth_element(start(run * width), start(run * width + width / 2),
                         start((run + 1) * width), less);
      });
    }
    for_each(parts, 1, [&](std::size_t part) { std::sort(start(part), start(part + 1), less); });
  }
};

}  // namespace multibeam::tracks
