#include "src/survey/memory.h"

#include <fmt/format.h>

#include <cmath>

#include "src/scans/targets.h"
#include "src/tracks/constants.h"

namespace multibeam::survey {
namespace {

std::string are_near_sql(std::string_view first, std::string_view second, std::string_view column,
                         const std::string& more = "0") {
  return fmt::format("{1}.{2} BETWEEN {0}.{2} - {3} - {4} AND {0}.{2} + {3} + {4}", first, second,
                     column, returning_hz, more);
}

// A survey has thousands of scans, so what stands out in one of them may still be noise.
double least_significance() { return -std::log10(tracks::chance_of_false_look); }

// As far as a line may drift while it is observed.
std::string may_meet_sql(std::string_view first, std::string_view second) {
  return are_near_sql(first, second, "frequency_hz",
                      fmt::format("abs({}.drift_hz_s) * {}", first, tracks::longest_parabola_s));
}

// Two lines that each kept to one pointing through several scans may both be from the sky, so they
// must fit far better.
std::string rules_out_sql() {
  return fmt::format(
      "c.is_line AND other.is_line AND other.significance > {5}"
      " AND other.observation != c.observation AND {0} AND {1}"
      " AND abs(other.drift_hz_s - c.drift_hz_s) <= other.drift_step_hz_s + c.drift_step_hz_s"
      " AND max(other.bandwidth_hz / c.bandwidth_hz, c.bandwidth_hz / other.bandwidth_hz) <= {2}"
      " AND iif(other.flags = '' AND c.on_scans > 1"
      "         AND other.on_scans + coalesce(other.off_scans, 0) > 1,"
      "  abs(other.drift_hz_s - c.drift_hz_s) <= other.drift_error_hz_s + c.drift_error_hz_s"
      "  AND min(abs(other.frequency_hz - c.frequency_hz), abs(other.first_hz - c.first_hz))"
      "      <= other.frequency_error_hz + c.frequency_error_hz,"
      "  min(other.first_hz, other.last_hz) <= max(c.first_hz, c.last_hz) + {3}"
      "  AND max(other.first_hz, other.last_hz) >= min(c.first_hz, c.last_hz) - {3})"
      " AND coalesce(separation_deg(c.ra_deg, c.dec_deg, other.ra_deg, other.dec_deg) > {4},"
      "              c.target != other.target AND c.target != '' AND other.target != '')",
      may_meet_sql("c", "other"), may_meet_sql("other", "c"), tracks::swing_bins, returning_hz,
      tracks::usual_beam_width_deg, least_significance());
}

// The best of the clean lines at its target that `c` is a return of, if that is better than it.
std::string better_return_sql() {
  return "(SELECT other.number FROM signals other INDEXED BY by_barycentric_frequency WHERE " +
         are_near_sql("c", "other", "barycentric_frequency_hz") +
         " AND other.flags = '' AND other.is_line AND other.observation != c.observation"
         " AND abs(other.barycentric_frequency_hz - c.barycentric_frequency_hz)"
         "     <= other.bandwidth_hz + c.bandwidth_hz"
         " AND abs(other.barycentric_drift_hz_s - c.barycentric_drift_hz_s)"
         "     <= other.drift_step_hz_s + c.drift_step_hz_s"
         " AND separation_deg(c.ra_deg, c.dec_deg, other.ra_deg, other.dec_deg) < " +
         fmt::to_string(scans::same_target_deg) +
         " AND (other.significance, other.id) > (c.significance, c.id)"
         " ORDER BY other.significance DESC, other.id DESC LIMIT 1)";
}

// Notes the clean candidates that the observation's lines may bear on.
void note_affected(Database& index, std::int64_t observation, bool is_leaving) {
  index.run_script("CREATE TEMP TABLE IF NOT EXISTS affected (number INTEGER PRIMARY KEY)");
  index.run(
      "INSERT OR IGNORE INTO affected SELECT c.number FROM signals other INDEXED BY "
      "by_observation"
      " CROSS JOIN signals c INDEXED BY clean_by_frequency WHERE other.observation = ?"
      " AND c.flags = '' AND c.seen_elsewhere = ? AND " +
          rules_out_sql(),
      {observation, std::int64_t{is_leaving}});
  index.run(
      "INSERT OR IGNORE INTO affected SELECT c.number FROM signals other INDEXED BY "
      "by_observation"
      " CROSS JOIN signals c INDEXED BY by_barycentric_frequency WHERE other.observation = ?"
      " AND other.flags = '' AND c.flags = '' AND " +
          are_near_sql("other", "c", "barycentric_frequency_hz"),
      {observation});
}

void judge_affected(Database& index) {
  index.run("UPDATE signals AS c SET seen_elsewhere = " + line_elsewhere_sql() +
            " IS NOT NULL, same_as = " + better_return_sql() +
            " WHERE number IN (SELECT number FROM affected) AND is_line AND on_scans > 0");
  index.run("DELETE FROM affected");
}

}  // namespace

std::string line_elsewhere_sql() {
  return "(SELECT other.id FROM signals other INDEXED BY by_frequency WHERE " + rules_out_sql() +
         " ORDER BY other.frequency_hz, other.id LIMIT 1)";
}

void compare_with_others(Database& index, std::int64_t observation) {
  note_affected(index, observation, false);
  index.run(
      "INSERT OR IGNORE INTO affected SELECT number FROM signals INDEXED BY by_observation"
      " WHERE observation = ? AND flags = ''",
      {observation});
  judge_affected(index);
}

void forget(Database& index, std::int64_t observation) {
  note_affected(index, observation, true);
  index.run("DELETE FROM signals WHERE observation = ?", {observation});
  judge_affected(index);
}

}  // namespace multibeam::survey
