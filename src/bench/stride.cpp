#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "src/bench/benchmarks.h"

namespace multibeam::bench {
namespace {

constexpr std::size_t step_bytes = 128;

// Every step up to 4 KiB. After that, each power of two and three halves of it, with a step to
// either side to show what padding would do.
std::vector<std::size_t> strides_to_try() {
  std::vector<std::size_t> strides;
  for (std::size_t bytes = step_bytes; bytes <= 4096 + step_bytes; bytes += step_bytes) {
    strides.push_back(bytes);
  }
  for (std::size_t power = 1 << 13; power <= 1 << 20; power *= 2) {
    for (const std::size_t bytes : {power / 4 * 3, power}) {
      strides.insert(strides.end(), {bytes - step_bytes, bytes, bytes + step_bytes});
    }
  }
  return strides;
}

}  // namespace

// A slope or a step down is no dip: there must be a faster place close by on both sides.
std::vector<std::size_t> find_dips(std::span<const double> speeds) {
  constexpr double dip_share = 0.8;
  constexpr std::size_t reach = 2;
  std::vector<std::size_t> dips;
  for (std::size_t place = 1; place + 1 < speeds.size(); ++place) {
    const double before = std::ranges::max(speeds.first(place).last(std::min(place, reach)));
    const double after =
        std::ranges::max(speeds.subspan(place + 1, std::min(speeds.size() - place - 1, reach)));
    if (speeds[place] < dip_share * std::min(before, after)) dips.push_back(place);
  }
  return dips;
}

Report stride(Probe& probe, int runs) {
  Report report = start_report("stride", "Reading short rows at a stride", probe, runs);
  report.columns = {{"stride_bytes", "stride\nbytes"},
                    {"gb_s", "GB/s", 1},
                    {"spread_percent", "spread\n%", 1},
                    {"dip", "dip"}};
  const std::vector<std::size_t> strides = strides_to_try();
  std::vector<double> speeds_gb_s;
  for (const std::size_t bytes : strides) {
    const Probe::Transfer read = probe.strided_read(bytes, runs);
    speeds_gb_s.push_back(read.bytes / read.timing.median_s / 1e9);
    report.rows.push_back(
        {static_cast<double>(bytes), speeds_gb_s.back(), read.timing.spread * 100, "no"});
  }
  Series dips{.name = "dips", .joined = false};
  std::string names;
  for (const std::size_t place : find_dips(speeds_gb_s)) {
    report.rows[place].back() = "yes";
    dips.points.emplace_back(strides[place], speeds_gb_s[place]);
    names += fmt::format("{}{}", names.empty() ? "" : ", ", strides[place]);
  }
  const std::optional<int> bus_bits = probe.bus_width_bits();
  report.facts = {
      {{"dips_bytes", "Dips, bytes"}, names.empty() ? "none" : names},
      {{"bus_width_bytes", "Memory bus width, bytes"}, bus_bits ? *bus_bits / 8.0 : NAN}};
  report.plots = {{.title = bus_bits ? fmt::format("Memory bus: {} bytes wide", *bus_bits / 8) : "",
                   .x_label = "stride, bytes",
                   .y_label = "GB/s",
                   .log_x = true,
                   .series = {report.series("bandwidth", "stride_bytes", "gb_s"), dips}}};
  return report;
}

}  // namespace multibeam::bench
