#include "io/recordings/kiwi_clock.h"

#include <algorithm>
#include <cmath>
#include <span>

namespace multibeam::io {
namespace {

constexpr double seconds_per_week = 7 * seconds_per_day;
constexpr std::size_t stale_stamps = 2;  // the first ones date an earlier connection

struct Point {
  std::int64_t sample;
  double time_s;  // since the start of the first stamp's week
};

// Stamps with no lost samples between them.
struct StampRun {
  std::vector<Point> points;
  double mean_sample = 0;
  double mean_time_s = 0;

  [[nodiscard]] double time_at(std::int64_t sample, double rate_hz) const {
    return mean_time_s + (static_cast<double>(sample) - mean_sample) / rate_hz;
  }
};

constexpr double jitter_s = 0.005;       // a lost chunk is at least 25 ms
constexpr double rate_tolerance = 1e-3;  // the header's rate is rounded and nominal

// Leaves out those with no fix, and a lone one that disagrees with two neighbours that agree.
std::vector<KiwiStamp> sound_stamps(std::span<const KiwiStamp> stamps, double rate_hz) {
  std::vector<KiwiStamp> fixed, sound;
  std::ranges::copy_if(stamps, std::back_inserter(fixed), [](const KiwiStamp& stamp) {
    return stamp.has_fix && stamp.second_of_week != 0;
  });
  if (fixed.size() < 3) return fixed;
  const auto agree = [&](std::size_t one, std::size_t other) {
    const double counted_s = static_cast<double>(fixed[other].sample - fixed[one].sample) / rate_hz;
    const double apart_s = fixed[other].second_of_week - fixed[one].second_of_week;
    return std::abs(std::remainder(apart_s - counted_s, seconds_per_week)) <=
           jitter_s + rate_tolerance * std::abs(counted_s);
  };
  const std::size_t last = fixed.size() - 1;
  for (std::size_t i = 0; i <= last; ++i) {
    const std::size_t one = i == 0 ? 1 : i - 1;
    const std::size_t other = i == 0 ? 2 : std::min(i + 1, i == last ? last - 2 : last);
    if (agree(i, one) || !agree(one, other)) sound.push_back(fixed[i]);
  }
  return sound;
}

// Nothing if the stamps go back in time.
std::optional<std::vector<StampRun>> split_at_gaps(std::span<const KiwiStamp> stamps,
                                                   double rate_hz) {
  std::vector<StampRun> runs;
  for (const KiwiStamp& stamp : sound_stamps(stamps, rate_hz)) {
    Point point{stamp.sample, stamp.second_of_week};
    if (runs.empty()) {
      runs.emplace_back();
    } else {
      const Point& before = runs.back().points.back();
      const double expected_s = static_cast<double>(point.sample - before.sample) / rate_hz;
      const double lost_s =
          std::remainder(point.time_s - before.time_s - expected_s, seconds_per_week);
      const double slack_s = jitter_s + rate_tolerance * expected_s;
      if (lost_s < -slack_s || point.sample == before.sample) return std::nullopt;
      point.time_s = before.time_s + expected_s + lost_s;
      if (lost_s > slack_s) runs.emplace_back();
    }
    runs.back().points.push_back(point);
  }
  return runs;
}

// Least squares, with one slope for all the runs. Sets their means.
double fit_rate_hz(std::vector<StampRun>& runs) {
  double spread = 0;
  double covariance = 0;
  for (StampRun& run : runs) {
    const auto count = static_cast<double>(run.points.size());
    for (const Point& point : run.points) {
      run.mean_sample += static_cast<double>(point.sample) / count;
      run.mean_time_s += point.time_s / count;
    }
    for (const Point& point : run.points) {
      const double from_mean = static_cast<double>(point.sample) - run.mean_sample;
      spread += from_mean * from_mean;
      covariance += from_mean * (point.time_s - run.mean_time_s);
    }
  }
  return spread / covariance;
}

// The time nearest to `rough` that has this GPS second of the week.
std::optional<UtcTime> utc_near(UtcTime rough, double second_of_week) {
  constexpr double gps_epoch_unix_s = 315964800;
  constexpr double start_of_2017_unix_s = 1483228800;
  const double rough_s = seconds_between(UtcTime{}, rough);
  const double first_week_s = gps_epoch_unix_s - (rough_s < start_of_2017_unix_s ? 17 : 18);
  const double weeks = std::round((rough_s - first_week_s - second_of_week) / seconds_per_week);
  return time_from_unix(first_week_s + weeks * seconds_per_week, second_of_week);
}

}  // namespace

void apply_kiwi_stamps(const std::vector<KiwiStamp>& stamps, RecordingInfo& info) {
  if (stamps.size() <= stale_stamps || info.sample_rate_hz == 0) return;
  auto runs = split_at_gaps(std::span{stamps}.subspan(stale_stamps), info.sample_rate_hz);
  const double rate_hz = runs ? fit_rate_hz(*runs) : NAN;
  if (!runs || !(std::abs(rate_hz / info.sample_rate_hz - 1) < 0.01)) {
    info.warnings.emplace_back(
        "its GPS stamps are missing or inconsistent, so the header's rounded rate is used");
    return;
  }
  info.sample_rate_hz = rate_hz;
  const double start_s = runs->front().time_at(0, rate_hz);
  for (const StampRun& run : std::span{*runs}.subspan(1)) {
    const std::int64_t sample = run.points.front().sample;
    info.segments.push_back({sample, run.time_at(sample, rate_hz) - start_s});
  }
  if (info.start_time) info.start_time = utc_near(*info.start_time, start_s);
}

}  // namespace multibeam::io
