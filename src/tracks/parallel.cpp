#include "src/tracks/parallel.h"

#include <tbb/parallel_for.h>

#include <thread>

namespace multibeam::tracks {

void for_each(std::size_t count, std::size_t at_a_time, const Poll& poll,
              const std::function<void(std::size_t)>& body) {
  using Range = tbb::blocked_range<std::size_t>;
  const std::thread::id caller = std::this_thread::get_id();
  const auto run = [&](const Range& some) {
    for (std::size_t index = some.begin(); index < some.end(); ++index) body(index);
    if (poll && std::this_thread::get_id() == caller) poll();
  };
  const Range all{0, count, at_a_time};
  // A short loop must not start threads.
  all.is_divisible() ? tbb::parallel_for(all, run, tbb::simple_partitioner{}) : run(all);
}

}  // namespace multibeam::tracks
