#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "io/site.h"

namespace multibeam::sift {

struct SkyLine {
  double frequency_hz = 0;
  double drift_hz_s = 0;
};

// Takes lines from a site to the rest frame of the solar system's barycentre, far from the gravity
// of the Sun and the Earth. One thread at a time.
class BarycentricFrame {
 public:
  explicit BarycentricFrame(const io::Site& site) : site_{site} {}

  // `mjd` is in UTC, and the pointing in the ICRS.
  SkyLine from_site(const SkyLine& seen, double mjd, double ra_deg, double dec_deg);

 private:
  struct Motion {
    std::array<double, 3> velocity{};  // over the speed of light
    double clock_rate = 1;
  };

  const Motion& motion_at(std::int64_t minute);

  io::Site site_;
  std::map<std::int64_t, Motion> motions_;  // kept, since ERFA takes 0.1 ms for each
};

}  // namespace multibeam::sift
