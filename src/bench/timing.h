#pragma once

#include <functional>

namespace multibeam::bench {

struct Timing {
  double median_s = 0;
  double spread = 0;  // from the first quartile to the third, as a share of the median

  [[nodiscard]] Timing times(double factor) const { return {median_s * factor, spread}; }
};

// Calls `run`, which returns its own time in seconds, once to warm up and then `runs` times.
Timing measure(int runs, const std::function<double()>& run);

// By the host's clock.
double seconds_for(const std::function<void()>& work);
Timing time_work(int runs, const std::function<void()>& work);

}  // namespace multibeam::bench
