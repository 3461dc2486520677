#include "src/survey/conditions.h"

#include <fmt/format.h>

#include <cmath>

#include "io/text.h"

namespace multibeam::survey {

void Conditions::add(const std::string& condition, const Values& values) {
  sql += " AND " + condition;
  parameters.insert(parameters.end(), values.begin(), values.end());
}

void Conditions::add_range(const std::string& column, const std::optional<run::Range>& range) {
  if (range) add(column + " BETWEEN ? AND ?", {range->low, range->high});
}

void Conditions::add_place(const Query& query) {
  if (query.target) add("c.target = ?", {std::string{io::trim(*query.target)}});
  if (!query.near) return;
  const auto& [middle, radius_deg] = *query.near;
  if (!(std::abs(middle.dec_deg) <= 90 && radius_deg > 0))
    throw io::InputError{"`near_deg` needs a declination from -90 to 90, and a radius above 0"};
  add_range("c.dec_deg", {{middle.dec_deg - radius_deg, middle.dec_deg + radius_deg}});
  add("separation_deg(c.ra_deg, c.dec_deg, ?, ?) <= ?",
      {middle.ra_deg, middle.dec_deg, radius_deg});
}

Conditions conditions_on_targets(const Query& query) {
  if (query.barycentric_frequency_hz || query.drift_hz_s || query.on_scans > 0 || query.verdict) {
    throw io::InputError{
        "`barycentric_hz`, `drift_hz_s`, `on_scans` and `verdict` choose among candidates; leave "
        "them out of this list"};
  }
  Conditions where;
  if (const auto& band = query.frequency_hz)
    where.add("o.high_hz >= ? AND o.low_hz <= ?", {band->low, band->high});
  where.add_range(fmt::format("julianday(o.start_time) - {}", io::julian_date_of_mjd_zero),
                  query.mjd);
  where.add_place(query);
  return where;
}

}  // namespace multibeam::survey
