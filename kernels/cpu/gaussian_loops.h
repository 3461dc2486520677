#pragma once

#include "kernels/cpu/power_array.h"
#include "kernels/detector_rules.h"

// The vector loops of the Gaussian search. `weights` points at the Gaussian's centre, and reaches
// rule.points + most_lanes to either side.
namespace multibeam::kernels::cpu {

// What a fit needs in order to matter.
struct GaussianNeeds {
  float peak_over_mean;
  float null_chisqr;
};

// Sums the first vector of bins into `points` ([point][lane], of mean 1), and sets for each offset
// the lanes in which a fit may have what it needs. Returns all of those lanes. `scratch` holds
// 2 · (rule.points + 1) vectors.
LaneSet screen_gaussians(const PowerArray& power, const GaussianRule& rule, const float* weights,
                         GaussianNeeds needs, float* points, float* scratch, LaneSet* offsets);

struct ChiSquares {
  float fit, null;
};

// Of one bin's points, after which a whole vector can be read.
ChiSquares gaussian_chi_squares(const GaussianRule& rule, const float* weights, const float* points,
                                int offset, float peak, float mean);

}  // namespace multibeam::kernels::cpu
