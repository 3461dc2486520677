#include "src/survey/queries.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/text.h"
#include "src/survey/conditions.h"
#include "src/survey/index.h"
#include "src/survey/memory.h"

namespace multibeam::survey {
namespace {

// The latest on the candidate `c`, or on any return of it.
constexpr const char* with_verdict =
    " LEFT JOIN verdicts v ON v.name = (SELECT max(name) FROM verdicts WHERE candidate IN"
    " (SELECT c.number UNION ALL SELECT number FROM candidates WHERE same_as = c.number))";

void require_verdict_name(const std::optional<std::string>& name) {
  if (!name || std::ranges::count(verdict_names, *name) > 0) return;
  throw io::InputError{fmt::format("{} is not a verdict; give one of {}", io::in_quotes(*name),
                                   fmt::join(verdict_names, ", "))};
}

void answer(const Store& store, const std::string& statement, const Values& parameters,
            const Listener& listener) {
  Database index = open_index(store);
  listener.columns(index.column_names(statement));
  index.run(statement, parameters, listener.row);
}

}  // namespace

void list_candidates(const Store& store, const Query& query, const Listener& listener) {
  require_verdict_name(query.verdict);
  Conditions where;
  if (!query.all && !query.id) where.add("c.stands_out AND c.seen_elsewhere = 0");
  query.id ? where.add("c.id = ?", {*query.id}) : where.add("c.same_as IS NULL");
  where.add_range("c.frequency_hz", query.frequency_hz);
  where.add_range("c.barycentric_frequency_hz", query.barycentric_frequency_hz);
  where.add_range("c.drift_hz_s", query.drift_hz_s);
  where.add_range("c.mjd", query.mjd);
  where.add_place(query);
  where.add("c.on_scans >= ?", {std::int64_t{query.on_scans}});
  if (query.verdict) where.add("coalesce(v.verdict, 'none') = ?", {*query.verdict});
  answer(
      store,
      "SELECT c.id, c.target, c.file, c.kind, c.beam, c.mjd, c.ra_deg, c.dec_deg, c.frequency_hz,"
      " c.drift_hz_s, c.bandwidth_hz, c.snr, c.barycentric_frequency_hz,"
      " c.barycentric_drift_hz_s, c.flux_w_m2, c.eirp_w, c.on_scans, c.off_scans,"
      " 1 + (SELECT count(*) FROM candidates WHERE same_as = c.number) AS observations,"
      " c.false_alarms, c.significance, c.false_events,"
      " iif(c.seen_elsewhere, 'off_source', c.flags) AS flags,"
      " iif(c.seen_elsewhere, 'also at another target, as ' || " +
          line_elsewhere_sql() +
          ", c.reason) AS reason,"
          " nullif(v.verdict, 'none') AS verdict, v.note, v.time AS marked, o.key AS observation"
          " FROM candidates c CROSS JOIN observations o ON o.number = c.observation" +
          with_verdict + where.sql +
          " ORDER BY c.flags != '' OR c.seen_elsewhere, NOT c.stands_out,"
          " iif(c.stands_out, c.false_events, 0) NULLS LAST, c.significance DESC, c.id",
      where.parameters, listener);
}

void list_observations(const Store& store, const Query& query, const Listener& listener) {
  const Conditions where = conditions_on_targets(query);
  // Of an array's beams, the limits are the worst.
  answer(store,
         "SELECT key AS observation, o.target, start_time, o.ra_deg, o.dec_deg, low_hz, high_hz,"
         " time_s, share_lost, on_scans, off_scans, detections, candidates,"
         " coalesce(listed.count, 0) AS shortlist, max(limit_cn0_hz) AS limit_cn0_hz,"
         " max(fast_limit_cn0_hz) AS fast_limit_cn0_hz, max(limit_flux_w_m2) AS limit_flux_w_m2,"
         " max(limit_eirp_w) AS limit_eirp_w, fault, files"
         " FROM observations o LEFT JOIN limits c ON c.observation = o.number LEFT JOIN"
         " (SELECT observation, count(*) AS count FROM shortlist GROUP BY +observation) listed"
         " ON listed.observation = o.number" +
             where.sql + " GROUP BY o.number ORDER BY julianday(start_time), low_hz, key",
         where.parameters, listener);
}

std::vector<std::string> list_as_json(List list, const Store& store, const Query& query,
                                      const std::function<void(nlohmann::json)>& take) {
  std::vector<std::string> names;
  const auto take_row = [&](const Values& row) {
    nlohmann::json cells;
    for (std::size_t column = 0; column < row.size(); ++column) {
      const auto* const number = std::get_if<double>(&row[column]);
      nlohmann::json& cell = cells[names[column]];
      if (number == nullptr || !std::isnan(*number))
        std::visit([&](const auto& value) { cell = value; }, row[column]);
    }
    take(std::move(cells));
  };
  list(store, query, {[&](const auto& all) { names = all; }, take_row});
  return names;
}

void mark(const Store& store, const std::vector<std::string>& ids,
          const std::optional<std::string>& verdict, const std::optional<std::string>& note) {
  require_verdict_name(verdict);
  if (!verdict && !note) throw io::InputError{"give a `verdict`, a `note` or both"};
  Database index = open_index(store);
  std::vector<Verdict> verdicts;
  for (const std::string& id : ids) {
    const std::vector<Values> rows = index.rows(
        "SELECT c.id, coalesce(v.verdict, 'none'), v.note, c.target, c.mjd, c.frequency_hz,"
        " c.drift_hz_s, c.bandwidth_hz FROM candidates c" +
            std::string{with_verdict} + " WHERE c.id = ?",
        {io::lower_case(io::trim(id))});
    if (rows.empty()) throw io::InputError{"this survey has no candidate " + io::in_quotes(id)};
    const Values& row = rows.front();
    verdicts.push_back({text_of(row[0]), verdict.value_or(text_of(row[1])),
                        note.value_or(text_of(row[2])), "", text_of(row[3]), number_of(row[4]),
                        number_of(row[5]), number_of(row[6]), number_of(row[7])});
  }
  for (const Verdict& each : verdicts) store.add(each);
  open_index(store);
}

}  // namespace multibeam::survey
