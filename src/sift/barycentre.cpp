#include "src/sift/barycentre.h"

#include <erfa.h>
#include <erfam.h>

#include <algorithm>
#include <cmath>

namespace multibeam::sift {
namespace {

constexpr double minutes_per_day = 1440;

}  // namespace

// UT1 is taken for UTC, which costs at most 0.03 m/s.
const BarycentricFrame::Motion& BarycentricFrame::motion_at(std::int64_t minute) {
  const auto [place, is_new] = motions_.try_emplace(minute);
  if (!is_new) return place->second;
  eraASTROM observer{};
  double origins = 0;
  // It fails only before the year -4799.
  eraApco13(ERFA_DJM0, static_cast<double>(minute) / minutes_per_day, 0,
            site_.longitude_deg * ERFA_DD2R, site_.latitude_deg * ERFA_DD2R, site_.height_m, 0, 0,
            0, 0, 0, 0, &observer, &origins);
  Motion& motion = place->second;
  std::ranges::copy(observer.v, motion.velocity.begin());
  // ERFA_ELG is the depth of the geoid's potential.
  motion.clock_rate = observer.bm1 * (1 - ERFA_SRS / 2 / observer.em - ERFA_ELG);
  return motion;
}

SkyLine BarycentricFrame::from_site(const SkyLine& seen, double mjd, double ra_deg,
                                    double dec_deg) {
  std::array<double, 3> towards{};
  eraS2c(ra_deg * ERFA_DD2R, dec_deg * ERFA_DD2R, towards.data());
  const std::int64_t minute = std::llround(mjd * minutes_per_day);
  const auto factor = [&](int later) {
    Motion motion = motion_at(minute + later);
    return motion.clock_rate / (1 + eraPdp(motion.velocity.data(), towards.data()));
  };
  // A parabola through three minutes.
  const double later = mjd * minutes_per_day - static_cast<double>(minute);
  const double slope = (factor(1) - factor(-1)) / 2;
  const double bend = factor(1) - 2 * factor(0) + factor(-1);
  const double now = factor(0) + later * (slope + bend * later / 2);
  return {seen.frequency_hz * now,
          seen.drift_hz_s * now + seen.frequency_hz * (slope + bend * later) / 60};
}

}  // namespace multibeam::sift
