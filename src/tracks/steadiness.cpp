#include "src/tracks/steadiness.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <vector>

#include "src/tracks/constants.h"

namespace multibeam::tracks {

double steadiness_of(std::span<const double> excess) {
  const auto count = std::min<std::ptrdiff_t>(std::ssize(excess), steadiness_parts);
  if (count < steadiness_parts / 2) return NAN;
  std::vector<double> parts;
  for (std::ptrdiff_t part = 0; part < count; ++part) {
    const auto begin = excess.begin() + part * std::ssize(excess) / count;
    const auto end = excess.begin() + (part + 1) * std::ssize(excess) / count;
    parts.push_back(std::reduce(begin, end) / static_cast<double>(end - begin));
  }
  std::ranges::sort(parts);
  const double median = std::midpoint(parts[(count - 1) / 2], parts[count / 2]);
  const double mean = std::reduce(parts.begin(), parts.end()) / static_cast<double>(count);
  return mean > 0 ? std::clamp(median / mean, 0.0, 1.0) : 0;
}

}  // namespace multibeam::tracks
