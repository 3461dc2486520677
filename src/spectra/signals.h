#pragma once

#include <functional>
#include <vector>

#include "src/spectra/screen.h"
#include "src/spectra/track.h"

namespace multibeam::spectra {

struct Signal {
  Track track;
  Strength strength;
  double power = 0;  // over the noise's level, as if it were all in one channel
  double steadiness = 0;
  int pieces = 1;
};

// What noise rarely reaches is taken out of the pixels, whether or not it is then reported.
Threshold removal_threshold(const Threshold& reported);

// Every separate signal that reaches the threshold, once. The pixels are spoiled. The screen only
// says where to look, so each device gives the same answer. `poll` may throw, to stop the work.
std::vector<Signal> find_signals(Pixels& pixels, const DriftGrid& grid, const Threshold& threshold,
                                 Screen& screen, device::Profile& profile,
                                 const std::function<void()>& poll);

}  // namespace multibeam::spectra
