#include "src/sift/calibration.h"

#include <cmath>
#include <numbers>

#include "io/error.h"

namespace multibeam::sift {

double Calibration::flux_w_m2(double cn0_hz) const {
  constexpr double jansky_w_m2_hz = 1e-26;
  return cn0_hz * sefd_jy * jansky_w_m2_hz;
}

double Calibration::eirp_w(double cn0_hz) const {
  constexpr double parsec_m = 3.0856775814913673e16;
  return 4 * std::numbers::pi * std::pow(distance_pc * parsec_m, 2) * flux_w_m2(cn0_hz);
}

void Calibration::check() const { Calibrations{{sefd_jy}, {distance_pc}}.check(); }

bool ByTarget::is_given() const { return !std::isnan(all) || !table.empty(); }

double ByTarget::of(std::string_view target, std::string_view source_name) const {
  if (table.empty()) return all;
  for (const std::string_view name : {target, source_name}) {
    if (const auto row = table.find(io::target_key(name)); row != table.end()) return row->second;
  }
  return all;
}

Calibration Calibrations::of(std::string_view target, std::string_view source_name) const {
  // A beam shares its recording's telescope, but looks at another star.
  return {sefd_jy.of(target, source_name), distance_pc.of(target)};
}

void Calibrations::check() const {
  const auto require_positive = [](const ByTarget& given, const std::string& name) {
    const auto is_bad = [](double value) { return value <= 0 || std::isinf(value); };
    bool has_bad = is_bad(given.all);
    for (const auto& [target, value] : given.table) has_bad |= is_bad(value);
    if (has_bad) throw io::InputError{name + " must be above 0"};
  };
  require_positive(sefd_jy, "`sefd_jy`");
  require_positive(distance_pc, "`distance_pc`");
  if (!sefd_jy.is_given() && distance_pc.is_given())
    throw io::InputError{"a transmitter's power needs its flux; give `sefd_jy` too"};
}

}  // namespace multibeam::sift
