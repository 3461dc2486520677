#include "io/frequency_mask.h"

#include <algorithm>

namespace multibeam::io {

FrequencyMask::FrequencyMask(std::vector<FrequencyRange> ranges) {
  std::ranges::sort(ranges, {}, &FrequencyRange::low_hz);
  for (const FrequencyRange& range : ranges) {
    if (ranges_.empty() || range.low_hz > ranges_.back().high_hz) ranges_.push_back(range);
    ranges_.back().high_hz = std::max(ranges_.back().high_hz, range.high_hz);
  }
}

bool FrequencyMask::contains(double frequency_hz) const {
  const auto range = std::ranges::lower_bound(ranges_, frequency_hz, {}, &FrequencyRange::high_hz);
  return range != ranges_.end() && range->low_hz <= frequency_hz;
}

}  // namespace multibeam::io
