#include "kernels/cpu/triplets.h"

#include <algorithm>

namespace multibeam::kernels::cpu {

void TripletFinder::run(const TripletRule& rule, const BinWindow& window, HitSink& sink) {
  const std::span<const float> points = window.points();
  mark_hot_points(points, rule.threshold);
  Hit strongest{};
  for (auto first = hot_.begin(); first != hot_.end(); ++first) {
    sink.checkpoint();
    for (auto last = first + 1; last != hot_.end(); ++last) {
      const int lower_middle = (first->place + last->place) / 2;
      const int upper_middle = (first->place + last->place + 1) / 2;
      if (first->run_end >= lower_middle || last->run_start <= lower_middle + 1) continue;
      float power = std::max(points[first->place], points[last->place]);
      for (int middle = lower_middle; middle <= upper_middle; ++middle) {
        if (points[middle] < rule.threshold) continue;
        power = std::max(power, points[middle]);
        if (rule.strongest_only && power <= strongest.power) continue;
        strongest = {.detector = Detector::triplet,
                     .reported = true,
                     .bin = window.bin(),
                     .place = window.number(),
                     .power = power,
                     .mean_power = window.mean(),
                     .score = power,
                     .triplet = {first->place, last->place, middle}};
        if (!rule.strongest_only) sink.add(strongest);
      }
    }
  }
  if (rule.strongest_only && strongest.reported) sink.add(strongest);
}

void TripletFinder::mark_hot_points(std::span<const float> points, float threshold) {
  hot_.clear();
  const auto width = static_cast<int>(points.size());
  for (int start = 0; start < width; ++start) {
    int end = start;
    while (end < width && points[end] >= threshold) ++end;
    for (int place = start; place < end; ++place) hot_.push_back({place, start, end});
    start = end;
  }
}

}  // namespace multibeam::kernels::cpu
