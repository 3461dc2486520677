#pragma once

#include <functional>
#include <future>
#include <vector>

namespace multibeam::device {

// Calls `work` with each number under `count`, on a thread each. Passes on the first one's error.
inline void side_by_side(std::size_t count, const std::function<void(std::size_t)>& work) {
  std::vector<std::future<void>> threads(count);
  for (std::size_t at = 0; at < count; ++at) threads[at] = std::async(std::launch::async, work, at);
  for (std::future<void>& thread : threads) thread.get();
}

}  // namespace multibeam::device
