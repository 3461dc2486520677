#include "src/voltage/layout/timeline.h"

#include <algorithm>
#include <cmath>

namespace multibeam::voltage {

std::vector<Stretch> stretches_of(const io::RecordingInfo& info, double longest_gap_s) {
  std::vector<Stretch> stretches;
  for (std::size_t index = 0; index < info.segments.size(); ++index) {
    const io::Segment& segment = info.segments[index];
    const std::int64_t next_start =
        index + 1 < info.segments.size() ? info.segments[index + 1].sample_start : info.samples;
    const std::int64_t samples = std::min(next_start, info.samples) - segment.sample_start;
    if (samples <= 0) continue;
    if (!stretches.empty() && stretches.back().frequency_offset_hz == segment.frequency_offset_hz) {
      Stretch& last = stretches.back();
      const double gap = std::round((segment.time_s - last.time_s) * info.sample_rate_hz) -
                         static_cast<double>(last.samples);
      const auto longer_side = static_cast<double>(std::max(last.runs.back().samples, samples));
      if (gap >= 0 && gap <= std::min(longest_gap_s * info.sample_rate_hz, longer_side)) {
        last.runs.push_back({last.samples + std::llround(gap), segment.sample_start, samples});
        last.samples = last.runs.back().position + samples;
        continue;
      }
    }
    stretches.push_back({segment.time_s,
                         segment.frequency_offset_hz,
                         samples,
                         {{0, segment.sample_start, samples}}});
  }
  return stretches;
}

std::vector<Stretch::Run> runs_within(const Stretch& stretch, std::int64_t begin,
                                      std::int64_t end) {
  std::vector<Stretch::Run> parts;
  auto run = std::ranges::partition_point(stretch.runs, [&](const Stretch::Run& each) {
    return each.position + each.samples <= begin;
  });
  for (; run != stretch.runs.end() && run->position < end; ++run) {
    const std::int64_t from = std::max(run->position, begin);
    const std::int64_t to = std::min(run->position + run->samples, end);
    parts.push_back({from, run->stored_first + from - run->position, to - from});
  }
  return parts;
}

}  // namespace multibeam::voltage
