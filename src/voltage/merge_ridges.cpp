#include "src/voltage/merge_ridges.h"

#include <algorithm>
#include <map>
#include <numeric>

namespace multibeam::voltage {

// The level falls from the strongest carrier to the weakest, and hills join as it reaches the
// saddles between them.
std::vector<std::size_t> summits_of(std::span<const Trace> carriers, const MergeRules& rules) {
  std::vector<std::size_t> uphill(carriers.size());
  std::iota(uphill.begin(), uphill.end(), 0);
  const auto summit_of = [&](std::size_t index) {
    while (uphill[index] != index) index = uphill[index] = uphill[uphill[index]];
    return index;
  };
  std::multimap<double, std::size_t> higher;  // by frequency
  std::vector<std::size_t> met;
  for (std::size_t index = 0; index < carriers.size(); ++index) {
    const Trace& saddle = carriers[index];
    const double reach_hz = MergeRules::neighbour_bins * saddle.bandwidth_hz;
    met.clear();
    const auto end = higher.upper_bound(saddle.frequency_hz + reach_hz);
    for (auto other = higher.lower_bound(saddle.frequency_hz - reach_hz); other != end; ++other) {
      if (rules.are_neighbours(saddle, carriers[other->second])) {
        met.push_back(summit_of(other->second));
      }
    }
    higher.emplace(saddle.frequency_hz, index);
    if (met.empty()) continue;
    uphill[index] = std::ranges::min(met);
    for (const std::size_t summit : met) {
      if (rules.noise_could_complete(carriers[summit], saddle.strength - 1)) {
        uphill[summit] = uphill[index];
      }
    }
  }
  for (std::size_t index = 0; index < carriers.size(); ++index) uphill[index] = summit_of(index);
  return uphill;
}

}  // namespace multibeam::voltage
