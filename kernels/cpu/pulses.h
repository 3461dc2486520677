#pragma once

#include <vector>

#include "kernels/cpu/bin_window.h"
#include "kernels/cpu/hit_sink.h"
#include "kernels/detector_rules.h"

namespace multibeam::kernels::cpu {

// Folds windows at every period.
class PulseFinder {
 public:
  // The lanes of the window's first vector of bins that run() needs to see.
  LaneSet screen(const PulseRule& rule, const float* limits, const PowerArray& window,
                 const HitSink& sink);

  void run(const PulseRule& rule, const float* limits, const BinWindow& window, HitSink& sink);

 private:
  std::span<const std::uint8_t> profile_of(const PulseRule& rule, const BinWindow& window,
                                           const Hit::Pulse& fold);

  Buffer<float> scratch_;
  std::vector<std::uint8_t> profile_;
};

}  // namespace multibeam::kernels::cpu
