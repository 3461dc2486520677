#include "src/survey/memory.h"

#include <fmt/format.h>

#include "src/tracks/constants.h"

namespace multibeam::survey {
namespace {

// Local transmitters keep their frequencies to about this from day to day. No gate here may narrow
// as the survey grows, or more data could make a line clean again.
constexpr double returning_hz = 100;

std::string are_near_sql(std::string_view first, std::string_view second, std::string_view column) {
  return fmt::format("{1}.{2} BETWEEN {0}.{2} - {3} AND {0}.{2} + {3}", first, second, column,
                     returning_hz);
}

// A line that its own observation left clean may be from the sky, so it must fit far better.
std::string rules_out_sql() {
  return fmt::format(
      "c.is_line AND other.is_line AND other.significance > 2 AND other.observation != "
      "c.observation"
      " AND abs(other.drift_hz_s - c.drift_hz_s) <= other.drift_step_hz_s + c.drift_step_hz_s"
      " AND max(other.bandwidth_hz / c.bandwidth_hz, c.bandwidth_hz / other.bandwidth_hz) <= {}"
      " AND (other.flags != '' OR abs(other.frequency_hz - c.frequency_hz) <= c.bandwidth_hz)"
      " AND coalesce(separation_deg(c.ra_deg, c.dec_deg, other.ra_deg, other.dec_deg) > {},"
      "              c.target != other.target AND c.target != '' AND other.target != '')",
      tracks::swing_bins, tracks::usual_beam_width_deg);
}

// The best of the clean lines at its target that `c` is a return of, if that is better than it.
std::string better_return_sql() {
  return "(SELECT other.number FROM candidates other INDEXED BY by_barycentric_frequency WHERE " +
         are_near_sql("c", "other", "barycentric_frequency_hz") +
         " AND other.flags = '' AND other.is_line AND other.observation != c.observation"
         " AND abs(other.barycentric_frequency_hz - c.barycentric_frequency_hz)"
         "     <= other.bandwidth_hz + c.bandwidth_hz"
         " AND abs(other.barycentric_drift_hz_s - c.barycentric_drift_hz_s)"
         "     <= other.drift_step_hz_s + c.drift_step_hz_s"
         " AND separation_deg(c.ra_deg, c.dec_deg, other.ra_deg, other.dec_deg) < 0.1"
         " AND (other.significance, other.id) > (c.significance, c.id)"
         " ORDER BY other.significance DESC, other.id DESC LIMIT 1)";
}

// Notes the clean candidates that the observation's lines may bear on.
void note_affected(Database& index, std::int64_t observation, bool is_leaving) {
  index.run_script("CREATE TEMP TABLE IF NOT EXISTS affected (number INTEGER PRIMARY KEY)");
  index.run(
      "INSERT OR IGNORE INTO affected SELECT c.number FROM candidates other INDEXED BY "
      "by_observation"
      " CROSS JOIN candidates c INDEXED BY clean_by_frequency WHERE other.observation = ?"
      " AND c.flags = '' AND c.seen_elsewhere = ? AND " +
          are_near_sql("other", "c", "frequency_hz") + " AND " + rules_out_sql(),
      {observation, std::int64_t{is_leaving}});
  index.run(
      "INSERT OR IGNORE INTO affected SELECT c.number FROM candidates other INDEXED BY "
      "by_observation"
      " CROSS JOIN candidates c INDEXED BY by_barycentric_frequency WHERE other.observation = ?"
      " AND other.flags = '' AND c.flags = '' AND " +
          are_near_sql("other", "c", "barycentric_frequency_hz"),
      {observation});
}

void judge_affected(Database& index) {
  index.run("UPDATE candidates AS c SET seen_elsewhere = " + line_elsewhere_sql() +
            " IS NOT NULL, same_as = " + better_return_sql() +
            " WHERE number IN (SELECT number FROM affected) AND is_line");
  index.run("DELETE FROM affected");
}

}  // namespace

std::string line_elsewhere_sql() {
  return "(SELECT other.id FROM candidates other INDEXED BY by_frequency WHERE " +
         are_near_sql("c", "other", "frequency_hz") + " AND " + rules_out_sql() +
         " ORDER BY other.frequency_hz, other.id LIMIT 1)";
}

void compare_with_others(Database& index, std::int64_t observation) {
  note_affected(index, observation, false);
  index.run(
      "INSERT OR IGNORE INTO affected SELECT number FROM candidates INDEXED BY by_observation"
      " WHERE observation = ? AND flags = ''",
      {observation});
  judge_affected(index);
}

void forget(Database& index, std::int64_t observation) {
  note_affected(index, observation, true);
  index.run("DELETE FROM candidates WHERE observation = ?", {observation});
  judge_affected(index);
}

}  // namespace multibeam::survey
