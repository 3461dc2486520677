#include "src/statistics/gamma.h"

#include <algorithm>
#include <boost/math/special_functions/gamma.hpp>
#include <cmath>

namespace multibeam::statistics {
namespace {

using PlainDouble = boost::math::policies::policy<boost::math::policies::promote_double<false>>;
constexpr double lowest_log_chance = -690;

}  // namespace

double noise_sum_limit(double adds, double log_chance) {
  const double chance = std::exp(std::clamp(log_chance, lowest_log_chance, 0.0));
  return boost::math::gamma_q_inv(adds, chance, PlainDouble{});
}

double log_chance_of_sum(double adds, double sum) {
  if (!(sum > 0)) return 0;
  const double log_chance = std::log(boost::math::gamma_q(adds, sum, PlainDouble{}));
  if (log_chance > lowest_log_chance) return log_chance;
  // This far out, the first term of the tail's continued fraction is enough.
  return adds * std::log(sum) - sum - boost::math::lgamma(adds, PlainDouble{}) -
         std::log(sum + 1 - adds);
}

}  // namespace multibeam::statistics
