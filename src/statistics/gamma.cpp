#include "src/statistics/gamma.h"

#include <algorithm>
#include <boost/math/special_functions/erf.hpp>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>
#include <numbers>

namespace multibeam::statistics {
namespace {

namespace policies = boost::math::policies;

// A step that overflows on the way, as for a tiny sum of many powers, still ends at the right
// limit.
using PlainDouble = policies::policy<policies::promote_double<false>,
                                     policies::domain_error<policies::ignore_error>,
                                     policies::overflow_error<policies::ignore_error>,
                                     policies::evaluation_error<policies::ignore_error>>;
constexpr double lowest_log_chance = -690;
// Boost's series grow too long beyond this. By then the cube root of the mean is Gaussian
// (Wilson and Hilferty), to 1e-5 deviations as far out as lowest_log_chance.
constexpr double most_exact_adds = 1e8;

double chance_of_sum(double adds, double sum) {
  if (adds <= most_exact_adds) return boost::math::gamma_q(adds, sum, PlainDouble{});
  const double variance = 1 / (9 * adds);
  const double root_excess = std::expm1(std::log1p((sum - adds) / adds) / 3);
  return std::erfc((root_excess + variance) / std::sqrt(2 * variance)) / 2;
}

}  // namespace

double noise_sum_limit(double adds, double log_chance) {
  const double chance = std::exp(std::clamp(log_chance, lowest_log_chance, 0.0));
  if (!(adds > 0 && chance < 1)) return 0;
  if (adds <= most_exact_adds) return boost::math::gamma_q_inv(adds, chance, PlainDouble{});
  const double variance = 1 / (9 * adds);
  const double erfc_at = boost::math::erfc_inv(2 * chance, PlainDouble{});
  return adds * std::pow(1 - variance + erfc_at * std::sqrt(2 * variance), 3);
}

double log_chance_of_sum(double adds, double sum) {
  if (!(sum > 0 && adds > 0)) return 0;
  if (std::isinf(sum)) return -sum;
  const double log_chance = std::log(chance_of_sum(adds, sum));
  if (log_chance > lowest_log_chance) return log_chance;
  // This far out, the first term of the tail's continued fraction is enough.
  if (adds <= most_exact_adds) {
    return adds * std::log(sum) - sum - boost::math::lgamma(adds, PlainDouble{}) -
           std::log(sum + 1 - adds);
  }
  // The same by Stirling's formula, in which the huge terms have cancelled.
  const double excess = (sum - adds) / adds;
  return adds * (std::log1p(excess) - excess) -
         std::log(excess * std::sqrt(2 * std::numbers::pi * adds));
}

}  // namespace multibeam::statistics
