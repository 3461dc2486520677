#pragma once

#include <chrono>
#include <cstdint>

#include "src/device/profile.h"
#include "src/device/survey.h"

namespace multibeam::search {

using Clock = std::chrono::steady_clock;

inline double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>{Clock::now() - start}.count();
}

// Does `work` as one call of a host stage, under a profiler range of the same name.
template <class Work>
void time_stage(device::Profile& profile, const char* stage, std::int64_t samples, Work&& work) {
  const device::TraceRange range{stage};
  const Clock::time_point start = Clock::now();
  work();
  profile.add({stage, 1, seconds_since(start), static_cast<double>(samples)});
}

}  // namespace multibeam::search
