#pragma once

// The distribution of a sum of noise powers. These wrap Boost.Math, which is slow to compile.

namespace multibeam::statistics {

// The sum of `adds` powers of mean 1 that noise passes with chance exp(log_chance).
double noise_sum_limit(double adds, double log_chance);

// ln of the chance that the sum of `adds` powers of mean 1 passes `sum`. It does not underflow.
double log_chance_of_sum(double adds, double sum);

}  // namespace multibeam::statistics
