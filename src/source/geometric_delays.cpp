#include "src/source/geometric_delays.h"

#include <erfa.h>
#include <erfam.h>

#include <algorithm>
#include <cmath>

#include "io/error.h"

namespace multibeam::source {
namespace {

using Vector = std::array<double, 3>;

// Where sources appear at one moment, along the Earth's own axes. The air's refraction and the
// pole's wander move a beam and the phase centre almost alike, and are left out.
class ApparentSky {
 public:
  ApparentSky(double mjd, double ut1_less_utc_s)
      : rotation_rad_{eraEra00(ERFA_DJM0, mjd + ut1_less_utc_s / ERFA_DAYSEC)} {
    double origins = 0;
    eraApci13(ERFA_DJM0, mjd, &earth_, &origins);
  }

  Vector towards(const io::Beam& source) {
    double ra_rad = 0, dec_rad = 0;
    eraAtciqz(source.ra_deg.value_or(0) * ERFA_DD2R, source.dec_deg.value_or(0) * ERFA_DD2R,
              &earth_, &ra_rad, &dec_rad);
    Vector unit{};
    eraS2c(ra_rad - rotation_rad_, dec_rad, unit.data());
    return unit;
  }

 private:
  double rotation_rad_;
  eraASTROM earth_{};
};

}  // namespace

void work_out_delays(io::BeamRecipe& recipe, const io::Beam& phase_center, io::UtcTime start,
                     double span_s) {
  // Between two of these, a straight line is within 1 ps for a beam 30 km and 30 degrees away.
  constexpr double step_s = 4;
  constexpr double most_delays = 1 << 27;
  const double times = std::ceil(span_s / step_s) + 1;
  if (times * recipe.antennas * static_cast<double>(recipe.beams.size()) > most_delays)
    throw io::InputError{"it is too long to work out all its beams' delays; search it in parts"};
  const auto is_known = [](const Vector& place) {
    return std::isfinite(place[0] + place[1] + place[2]);
  };
  const auto known = std::ranges::find_if(recipe.positions_m, is_known);
  Vector origin_m = known == recipe.positions_m.end() ? Vector{} : *known;
  recipe.unix_times_s.clear();
  recipe.delays_ns.clear();
  for (int step = 0; step < times; ++step) {
    recipe.unix_times_s.push_back(io::seconds_between(io::UtcTime{}, start) + step * step_s);
    ApparentSky sky{io::to_mjd(start, step * step_s), recipe.ut1_less_utc_s};
    Vector center = sky.towards(phase_center);
    for (const io::Beam& beam : recipe.beams) {
      Vector offset = sky.towards(beam);
      eraPmp(offset.data(), center.data(), offset.data());
      for (Vector place_m : recipe.positions_m) {
        eraPmp(place_m.data(), origin_m.data(), place_m.data());
        recipe.delays_ns.push_back(1e9 * eraPdp(place_m.data(), offset.data()) / ERFA_CMPS);
      }
    }
  }
}

}  // namespace multibeam::source
