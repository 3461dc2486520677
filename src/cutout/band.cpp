#include "src/cutout/band.h"

#include <algorithm>
#include <cmath>

namespace multibeam::cutout {

Interval passband_hz(const io::RecordingInfo& info) {
  const double rate_hz = info.sample_rate_hz;
  if (info.real_valued) return {0, rate_hz / 2};
  const double below_hz = rate_hz * io::share_below_center(info);
  return {-below_hz, rate_hz - below_hz};
}

double tuning_offset_hz(const io::RecordingInfo& info, double time_s) {
  if (info.segments.empty()) return 0;
  const auto after = std::ranges::upper_bound(info.segments, time_s, {}, &io::Segment::time_s);
  return (after == info.segments.begin() ? after : after - 1)->frequency_offset_hz;
}

std::optional<int> channel_of(const io::RecordingInfo& info, double frequency_hz, double time_s) {
  const double tuned_hz = frequency_hz - tuning_offset_hz(info, time_s);
  const std::vector<double>& centers_hz = info.center_frequency_hz;
  const Interval passband = passband_hz(info);
  const auto nearest = std::ranges::min_element(centers_hz, {}, [&](double center_hz) {
    return std::abs(tuned_hz - center_hz - passband.middle());
  });
  if (nearest == centers_hz.end() || !passband.contains(tuned_hz - *nearest)) return {};
  return static_cast<int>(nearest - centers_hz.begin());
}

}  // namespace multibeam::cutout
