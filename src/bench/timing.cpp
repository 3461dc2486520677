#include "src/bench/timing.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "src/device/profile.h"

namespace multibeam::bench {

Timing measure(int runs, const std::function<double()>& run) {
  run();
  std::vector<double> seconds(std::max(runs, 1));
  std::ranges::generate(seconds, run);
  std::ranges::sort(seconds);
  const auto quantile = [&](double share) {
    const double place = share * static_cast<double>(seconds.size() - 1);
    const auto below = static_cast<std::size_t>(place);
    return std::lerp(seconds[below], seconds[std::min(below + 1, seconds.size() - 1)],
                     place - static_cast<double>(below));
  };
  return {quantile(0.5), (quantile(0.75) - quantile(0.25)) / quantile(0.5)};
}

double seconds_for(const std::function<void()>& work) {
  const auto start = device::Clock::now();
  work();
  return device::seconds_since(start);
}

Timing time_work(int runs, const std::function<void()>& work) {
  return measure(runs, [&] { return seconds_for(work); });
}

}  // namespace multibeam::bench
