#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace multibeam::io {

// Splits `count` samples from `first` on among the runs that hold them. Each run lasts from its
// `sample_start` to the next one's, and the first starts at 0. Calls visit(run, samples to skip in
// it, samples before this part, samples in this part).
template <class Run, class Visit>
void for_each_run(const std::vector<Run>& runs, std::int64_t first, std::int64_t count,
                  const Visit& visit) {
  auto next = std::ranges::upper_bound(runs, first, {}, &Run::sample_start);
  for (std::int64_t done = 0; done < count; ++next) {
    const std::int64_t end =
        next == runs.end() ? count : std::min(count, next->sample_start - first);
    if (end > done) visit(next[-1], first + done - next[-1].sample_start, done, end - done);
    done = end;
    if (next == runs.end()) return;
  }
}

}  // namespace multibeam::io
