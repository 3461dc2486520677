#include "src/search/layout/timeline.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "io/error.h"

namespace multibeam::search {
namespace {

constexpr io::Sample missing{std::numeric_limits<float>::quiet_NaN(), 0};

// A read that fails is tried again in this many slices, to lose little more than the damage.
constexpr std::int64_t salvage_slices = 64;

void salvage(io::Recording& recording, io::StreamIndex stream, const Stretch::Run& run,
             std::span<io::Sample> out, std::vector<Damage>& damage) {
  const std::int64_t slice = (run.samples + salvage_slices - 1) / salvage_slices;
  for (std::int64_t at = 0; at < run.samples; at += slice) {
    const auto part = out.subspan(at, std::min(slice, run.samples - at));
    try {
      recording.read(stream, run.stored_first + at, part);
    } catch (const io::InputError& error) {
      std::ranges::fill(part, missing);
      const std::int64_t begin = run.position + at;
      if (damage.empty() || damage.back().end != begin) damage.push_back({begin, 0, error.what()});
      damage.back().end = begin + std::ssize(part);
    }
  }
}

}  // namespace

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

std::vector<Damage> read_stretch(io::Recording& recording, io::StreamIndex stream,
                                 const Stretch& stretch, std::int64_t first,
                                 std::span<io::Sample> out) {
  std::vector<Damage> damage;
  const std::int64_t last = first + std::ssize(out);
  std::int64_t filled = first;
  auto run = std::ranges::partition_point(stretch.runs, [&](const Stretch::Run& each) {
    return each.position + each.samples <= first;
  });
  for (; run != stretch.runs.end() && run->position < last; ++run) {
    const std::int64_t begin = std::max(run->position, first);
    const std::int64_t end = std::min(run->position + run->samples, last);
    std::ranges::fill(out.subspan(filled - first, begin - filled), missing);
    const Stretch::Run wanted{begin, run->stored_first + begin - run->position, end - begin};
    const auto part = out.subspan(begin - first, wanted.samples);
    try {
      recording.read(stream, wanted.stored_first, part);
    } catch (const io::InputError&) {
      salvage(recording, stream, wanted, part, damage);
    }
    filled = end;
  }
  std::ranges::fill(out.subspan(filled - first), missing);
  return damage;
}

}  // namespace multibeam::search
