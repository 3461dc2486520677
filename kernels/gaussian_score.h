#pragma once

#include <cmath>

#include "kernels/portable.h"

namespace multibeam::kernels {

MULTIBEAM_SHARED double log_gamma(double a) {
#ifdef __CUDA_ARCH__
  return lgamma(a);
#else
  int sign = 0;
  return lgamma_r(a, &sign);  // lgamma() writes to a global, which threads would race for
#endif
}

// ln Q(a, x) for x ≥ a + 1, from Legendre's continued fraction. Boost.Math cannot run on the GPU.
MULTIBEAM_SHARED double log_gamma_tail(double a, double x) {
  constexpr double lowest = -690.7755278982137;  // ln 10^-300
  x = fmax(x, a + 1);
  double fraction = 0;
  for (int term = 24 + static_cast<int>(2 * sqrt(a)); term >= 1; --term) {
    fraction = term * (a - term) / (x + 2 * term + 1 - a + fraction);
  }
  return fmax(a * log(x) - x - log_gamma(a) - log(x + 1 - a + fraction), lowest);
}

// How much likelier a Gaussian is than a flat line, before the score at the thresholds is taken
// off.
MULTIBEAM_SHARED double gaussian_evidence(int points, double chisqr, double null_chisqr) {
  return log_gamma_tail((points - 2) / 2.0, chisqr * points / 2) -
         log_gamma_tail((points - 1) / 2.0, null_chisqr * points / 2);
}

// The weight of a point `distance` points from the Gaussian's centre.
MULTIBEAM_SHARED float gaussian_weight(int distance, float sigma) {
  return expf(-0.693F * static_cast<float>(distance * distance) / (sigma * sigma));
}

}  // namespace multibeam::kernels
