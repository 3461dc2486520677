#include "src/sift/local_lines.h"

#include <cmath>
#include <set>

namespace multibeam::sift {
namespace {

// A comb's teeth lie to both sides of its strongest one.
void add(double frequency_hz, const Findings& found, std::map<double, double>& lines_at) {
  constexpr int parts = 16;
  if (found.own_lines == 0) {
    ++lines_at[frequency_hz];
    return;
  }
  const double lines = static_cast<double>(found.own_lines) / parts;
  for (int part = 0; part < parts; ++part)
    lines_at[frequency_hz + (part - (parts - 1) / 2.0) * lines * found.spacing_hz] += lines;
}

double count_near(double frequency_hz, const std::map<double, double>& lines_up_to) {
  const auto below = [&](double edge_hz) {
    const auto next = lines_up_to.lower_bound(edge_hz);
    return next == lines_up_to.begin() ? 0 : std::prev(next)->second;
  };
  return below(frequency_hz + tracks::surroundings_hz) -
         below(frequency_hz - tracks::surroundings_hz);
}

}  // namespace

LocalLines::LocalLines(const Signals& signals) {
  const Pointings& pointings = signals.pointings();
  std::set<std::pair<std::uint32_t, double>> times;
  for (std::uint32_t root = 0; root < signals.size(); ++root) {
    const Trace& row = signals[root];
    const bool is_local = pointings.has_off_scans()
                              ? pointings.is_off(row.pointing)
                              : signals.flags(root).contains(io::Flag::multibeam);
    if (!is_local || !row.is_line() || !row.is_significant() || !signals.speaks(root)) continue;
    add(row.frequency_hz, signals.findings(root), all_);
    add(row.frequency_hz, signals.findings(root), by_octave_[std::ilogb(row.drift_hz_s)]);
    times.emplace(signals.scan(root),
                  std::floor((row.time_s - pointings.start_s(row.pointing)) / row.duration_s));
  }
  const auto add_up = [&](LinesUpTo& lines_up_to) {
    for (double sum = 0; auto& [frequency_hz, lines] : lines_up_to)
      lines = sum += lines / static_cast<double>(times.size());
  };
  add_up(all_);
  for (auto& [octave, lines_up_to] : by_octave_) add_up(lines_up_to);
}

double LocalLines::near(double frequency_hz) const { return count_near(frequency_hz, all_); }

double LocalLines::near_and_as_fast(const Trace& row) const {
  if (!row.is_line() || row.sweep_hz() < row.bin_hz) return near(row.frequency_hz);
  double lines = 0;
  for (auto octave = by_octave_.lower_bound(std::ilogb(row.drift_hz_s / 2));
       octave != by_octave_.end(); ++octave) {
    lines += count_near(row.frequency_hz, octave->second);
  }
  return lines;
}

}  // namespace multibeam::sift
