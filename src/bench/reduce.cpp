#include <algorithm>
#include <cmath>
#include <numeric>

#include "kernels/noise.h"
#include "src/bench/benchmarks.h"

namespace multibeam::bench {

Report reduce(Probe& probe, int runs, std::size_t most_values) {
  constexpr std::size_t fewest_values = 1 << 10;
  constexpr double tolerance = 1e-5;
  Report report = start_report("reduce", "Sum and maximum of float32 arrays", probe, runs);
  report.columns = {{"values", "values"},
                    {"implementation", "by"},
                    {"us", "us", 2},
                    {"spread_percent", "spread\n%", 1},
                    {"gb_s", "GB/s", 1},
                    {"copy_gb_s", "copy\nGB/s", 1},
                    {"share_of_copy_percent", "share of\ncopy, %"},
                    {"sum_error_percent", "error of\nsum, %", 5},
                    {"check", "check"}};

  std::vector<float> all_values(most_values);
  for (std::size_t index = 0; index < most_values; ++index) {
    all_values[index] = static_cast<float>(kernels::random_share(1, index));
  }
  for (std::size_t count = fewest_values; count <= most_values; count *= 4) {
    const auto values = std::span<const float>{all_values}.first(count);
    const double sum = std::accumulate(values.begin(), values.end(), 0.0);
    const float max = std::ranges::max(values);
    const Probe::Transfer copy = probe.copy(values.size_bytes(), runs);
    const double copy_bytes_s = copy.bytes / copy.timing.median_s;
    const std::vector<Probe::Reduction> reductions = probe.reductions(values, runs);
    for (const Probe::Reduction& found : reductions) {
      const double bytes_s = static_cast<double>(values.size_bytes()) / found.timing.median_s;
      const double error = std::abs(found.sum / sum - 1);
      const bool ok = error <= tolerance && found.max == max;
      report.rows.push_back({static_cast<double>(count), found.name, found.timing.median_s * 1e6,
                             found.timing.spread * 100, bytes_s / 1e9, copy_bytes_s / 1e9,
                             100 * bytes_s / copy_bytes_s, error * 100, ok ? "OK" : "FAIL"});
      if (&found == reductions.data()) report.passed &= ok;  // a library's error is only shown
    }
  }
  report.plots = {
      {.x_label = "values",
       .y_label = "share of copy bandwidth, %",
       .log_x = true,
       .series = report.series_by("implementation", "{}", "values", "share_of_copy_percent")}};
  return report;
}

}  // namespace multibeam::bench
