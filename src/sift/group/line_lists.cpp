#include "src/sift/group/line_lists.h"

#include <algorithm>
#include <cmath>

namespace multibeam::sift {

LineLists::LineLists(const Signals& signals) : signals_{signals} {
  for (std::uint32_t root = 0; root < signals.size(); ++root) {
    if (signals[root].is_line() && signals.speaks(root)) lists_[key_of(root)].push_back(root);
  }
  for (auto& [key, lines] : lists_) {
    std::ranges::sort(lines, {}, [&](std::uint32_t line) {
      return std::pair{signals[line].frequency_hz, signals[line].rank};
    });
  }
}

LineLists::Key LineLists::key_of(std::uint32_t root) const {
  return {signals_.scan(root), std::round(signals_[root].time_s)};
}

double LineLists::like_lines_per_hz(std::uint32_t line, const Trace& other) const {
  const Trace& own = signals_[line];
  const std::vector<std::uint32_t>& lines = lists_.at(key_of(line));
  const auto frequency_of = [&](std::uint32_t each) { return signals_[each].frequency_hz; };
  const auto place = std::ranges::lower_bound(lines, own.frequency_hz, {}, frequency_of);
  const auto first = place - std::min(place - lines.begin(), tracks::neighbour_lines);
  const auto end = place + std::min(lines.end() - place, tracks::neighbour_lines + 1);
  const double span_hz = end - first == std::ssize(lines)
                             ? signals_.pointings().band_hz(own.pointing)
                             : frequency_of(end[-1]) - frequency_of(*first);
  const double miss_hz_s = std::max<double>(
      std::abs(own.drift_hz_s - other.drift_hz_s),
      std::hypot(own.sighting().drift_error_hz_s, other.sighting().drift_error_hz_s));
  const auto is_explained = [&](std::uint32_t each) {
    return std::ranges::any_of(signals_.roots(each),
                               [&](std::uint32_t root) { return signals_[root].overlaps(other); });
  };
  const auto rivals = std::count_if(first, end, [&](std::uint32_t each) {
    return each != line && std::abs(signals_[each].drift_hz_s - other.drift_hz_s) <= miss_hz_s &&
           tracks::most_fading * signals_[each].excess > own.excess && !is_explained(each);
  });
  // The line itself might have had any drift of this size.
  const double fastest_hz_s = std::max(std::abs(own.drift_hz_s), std::abs(other.drift_hz_s));
  const double own_luck = miss_hz_s < fastest_hz_s ? miss_hz_s / fastest_hz_s : 1;
  return (static_cast<double>(rivals) + own_luck) / std::max<double>(span_hz, own.bin_hz);
}

}  // namespace multibeam::sift
