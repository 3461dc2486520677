#include "src/source/timeline.h"

#include <algorithm>
#include <cmath>

namespace multibeam::source {

std::vector<Stretch> stretches_of(const io::RecordingInfo& info, double longest_gap_s) {
  std::vector<Stretch> stretches;
  for (std::size_t index = 0; index < info.segments.size(); ++index) {
    const io::Segment& segment = info.segments[index];
    const std::int64_t samples =
        std::min(io::segment_end(info, index), info.samples) - segment.sample_start;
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

Stretch stretch_at_tuning(const io::RecordingInfo& info, double frequency_offset_hz) {
  Stretch stretch{.frequency_offset_hz = frequency_offset_hz};
  for (std::size_t index = 0; index < info.segments.size(); ++index) {
    const io::Segment& segment = info.segments[index];
    const std::int64_t position = std::llround(segment.time_s * info.sample_rate_hz);
    // Roughly dated segments may overlap.
    const std::int64_t skipped = std::max<std::int64_t>(stretch.samples - position, 0);
    const std::int64_t samples = io::segment_end(info, index) - segment.sample_start - skipped;
    if (segment.frequency_offset_hz != frequency_offset_hz || samples <= 0) continue;
    stretch.runs.push_back({position + skipped, segment.sample_start + skipped, samples});
    stretch.samples = position + skipped + samples;
  }
  return stretch;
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

}  // namespace multibeam::source
