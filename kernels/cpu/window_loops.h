#pragma once

#include "kernels/cpu/power_array.h"
#include "kernels/detector_rules.h"

// The vector loops of the triplet and pulse searches. A screen looks at the first vector of bins in
// a window, and returns the lanes that deserve a closer look.
namespace multibeam::kernels::cpu {

// Lanes with three points of `threshold` times their mean.
LaneSet screen_triplets(const PowerArray& window, float threshold);

// Lanes with a fold that scores above `score`. `scratch` holds two vectors for each spectrum.
LaneSet screen_pulses(const PowerArray& window, const PulseRule& rule, const float* limits,
                      float score, float* scratch);

// Folds one bin's points, and writes the highest sum of the first fold and of each halving. Both
// `points` and `scratch` are a vector longer than the window.
void fold_maxima(const float* points, int first_adds, int span, int levels, float* scratch,
                 float* maxima);

}  // namespace multibeam::kernels::cpu
