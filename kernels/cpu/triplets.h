#pragma once

#include <vector>

#include "kernels/cpu/bin_window.h"
#include "kernels/cpu/hit_sink.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::cpu {

// Finds three evenly spaced hot points with a cold one in each gap.
class TripletFinder {
 public:
  void run(const TripletRule& rule, const BinWindow& window, HitSink& sink);

 private:
  // The run of hot points that holds a point is [run_start, run_end).
  struct HotPoint {
    int place, run_start, run_end;
  };

  void mark_hot_points(std::span<const float> points, float threshold);

  std::vector<HotPoint> hot_;
};

}  // namespace multibeam::kernels::cpu
