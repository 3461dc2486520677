#include "src/sift/course.h"

#include <algorithm>
#include <cmath>

namespace multibeam::sift {
namespace {

// -log10 of the chance that noise adds a detection as strong, where the first one leads to.
double evidence_of(const Trace& later, const Trace& first, double band_hz) {
  const double gate_hz =
      2 * (std::max(first.half_width_hz(), later.half_width_hz()) +
           2 * std::min(first.sighting().drift_error_hz_s, later.sighting().drift_error_hz_s) *
               std::min(std::abs(later.time_s - first.time_s), tracks::longest_parabola_s));
  return std::max(later.significance + std::log10(std::max(band_hz / gate_hz, 1.0)), 0.0);
}

}  // namespace

double finest_bin_hz(const io::InputRecord& input, double bandwidth_hz) {
  return input.filterbank ? std::abs(input.filterbank->channel_step_hz) : bandwidth_hz;
}

double finest_bin_hz(const Trace& row, const Pointings& pointings) {
  return finest_bin_hz(pointings.input(row.pointing), row.bin_hz);
}

double unnoticed_curvature_hz_s2(double bin_hz, double duration_s) {
  return std::min(8 * bin_hz / (duration_s * duration_s), tracks::steepest_curvature_hz_s2);
}

tracks::Path path_from(const Trace& line, const Pointings& pointings) {
  return {line.sighting(),
          unnoticed_curvature_hz_s2(finest_bin_hz(line, pointings), line.duration_s)};
}

Course::Course(const Signals& signals, const Rows& roots, Bend bend) {
  const Trace& head = signals[roots.front()];
  if (!head.is_line()) return;
  path = bend == Bend::any ? path_from(head, signals.pointings())
                           : tracks::Path{head.sighting(), tracks::sky_curvature_hz_s2 / 2};
  on_path = {roots.front()};
  for (const std::uint32_t root : roots) {
    const Trace& line = signals[root];
    if (!line.is_line() || std::abs(line.time_s - head.time_s) > tracks::longest_parabola_s)
      continue;
    const tracks::Miss miss = path->miss(line.sighting());
    const auto is_at_its_time = [&](std::uint32_t own) { return signals[own].overlaps(line); };
    if (!miss.is_within_errors() || std::ranges::any_of(on_path, is_at_its_time)) continue;
    const auto is_in_its_scan = [&](std::uint32_t own) {
      return signals.scan(own) == signals.scan(root);
    };
    if (std::ranges::none_of(on_path, is_in_its_scan)) line_ups_hz.push_back(miss.width_hz);
    path->add(line.sighting());
    on_path.push_back(root);
  }
}

double significance_of(const Signals& signals, const Rows& roots) {
  const Trace& head = signals[roots.front()];
  // A row that was found in several scans together has counted them already.
  double apart = 0;
  const Trace* first = nullptr;
  Rows scans;
  for (const std::uint32_t root : roots) {
    const Trace& row = signals[root];
    if (row.counts_other_scans || std::ranges::count(scans, signals.scan(root)) > 0) continue;
    scans.push_back(signals.scan(root));
    apart += first == nullptr ? row.significance
                              : evidence_of(row, *first, signals.pointings().band_hz(row.pointing));
    if (first == nullptr) first = &row;
  }
  return first == nullptr ? head.significance : std::max<double>(apart, head.significance);
}

}  // namespace multibeam::sift
