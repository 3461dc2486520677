#pragma once

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "io/recording.h"

namespace multibeam::io {

// Splits a read among the runs that hold it. Each run lasts from its `sample_start` to the next
// one's, and the first starts at 0. Calls read_part(run, samples to skip in it, part of `out`).
template <class Run, class ReadPart>
void read_across(const std::vector<Run>& runs, std::int64_t first, std::span<Sample> out,
                 const ReadPart& read_part) {
  auto next = std::ranges::upper_bound(runs, first, {}, &Run::sample_start);
  for (; !out.empty(); ++next) {
    const std::int64_t count = next == runs.end()
                                   ? std::ssize(out)
                                   : std::min(std::ssize(out), next->sample_start - first);
    if (count > 0) read_part(next[-1], first - next[-1].sample_start, out.first(count));
    first += count;
    out = out.subspan(count);
    if (next == runs.end()) return;
  }
}

}  // namespace multibeam::io
