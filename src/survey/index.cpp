#include "src/survey/index.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/results/candidates.h"
#include "src/sift/limits.h"
#include "src/survey/memory.h"
#include "src/tracks/constants.h"

namespace multibeam::survey {
namespace {

constexpr std::int64_t index_version = 1;
constexpr std::string_view schema =
#include "embedded/src/survey/schema.sql.inc"
    ;

std::string marks_for(const Values& values) {
  return fmt::to_string(fmt::join(std::vector(values.size(), '?'), ", "));
}

// Of the ON scans' band and time.
double share_lost(const io::RunRecord& record) {
  double whole = 0, lost = 0;
  for (const io::InputRecord& input : record.inputs) {
    if (input.off_source) continue;
    const auto streams = static_cast<double>(input.info.beams.size());
    whole += streams * io::time_span_s(input.info) * input.info.sample_rate_hz *
             static_cast<double>(input.info.center_frequency_hz.size());
    for (const io::Omission& omission : input.not_searched) {
      const io::Region& part = omission.region;
      lost += omission.share * (part.end_s - part.start_s) * (part.high_hz - part.low_hz) *
              (part.beam == io::all_streams ? streams : 1) /
              (part.polarization == io::all_streams ? 1 : input.info.polarizations);
    }
  }
  return std::min(lost / whole, 1.0);
}

std::int64_t add_row_of(Database& index, const std::string& key, const StoredObservation& stored,
                        const io::RunRecord& record) {
  const Observation& observation = stored.observation;
  const Scan& first = observation.on.front();
  nlohmann::json files = nlohmann::json::array();
  for (const Scan& scan : observation.scans()) files.push_back(scan.path.string());
  const std::optional<io::UtcTime>& start = first.input.info.start_time;
  const Values row{key,
                   io::source_name_of(first.input),
                   start ? io::iso_text(std::chrono::round<std::chrono::milliseconds>(*start)) : "",
                   first.position().ra_deg,
                   first.position().dec_deg,
                   std::ranges::min(observation.on, {}, &Scan::low_hz).low_hz(),
                   std::ranges::max(observation.on, {}, &Scan::high_hz).high_hz(),
                   sift::searched_time_s(record),
                   share_lost(record),
                   std::ssize(observation.on),
                   std::ssize(observation.off),
                   stored.detections,
                   std::int64_t{0},
                   stored.limit_cn0_hz,
                   stored.fast_limit_cn0_hz,
                   stored.limit_flux_w_m2,
                   stored.limit_eirp_w,
                   observation.fault,
                   files.dump()};
  index.run("INSERT INTO observations VALUES (NULL, " + marks_for(row) + ")", row);
  return std::get<std::int64_t>(index.rows("SELECT last_insert_rowid()")[0][0]);
}

Values values_of(const io::Candidate& row, const io::InputRecord& input, std::int64_t observation) {
  // Another program's table does not say what noise would give.
  const bool stands_out = row.stands_out() || (row.flags.empty() && std::isnan(row.false_alarms));
  return {observation,
          row.id,
          row.rank,
          row.source_name,
          row.file,
          std::string{io::name_of(row.kind)},
          std::int64_t{row.beam},
          row.mjd,
          row.ra_deg,
          row.dec_deg,
          row.frequency_hz,
          row.drift_hz_s,
          row.bandwidth_hz,
          row.bandwidth_hz / io::strongest_duration_s(row, input),
          row.snr,
          row.barycentric_frequency_hz,
          row.barycentric_drift_hz_s,
          row.flux_w_m2,
          row.eirp_w,
          std::int64_t{row.on_scans},
          row.off_scans,
          row.false_alarms,
          row.significance,
          row.false_events,
          row.flags.text(),
          row.reason,
          std::int64_t{row.kind == io::Kind::carrier},
          std::int64_t{stands_out}};
}

void add_observation(Database& index, const Store& store, const std::string& key) {
  const std::unique_ptr<io::TableReader> reader = io::open_candidates(store.candidates_path(key));
  const io::RunRecord& record = reader->record();
  const std::int64_t number = add_row_of(index, key, store.read(key), record);
  std::int64_t count = 0;
  std::string insert;
  for (io::Candidate row; reader->read(row); row = {}, ++count) {
    const Values values = values_of(row, record.inputs.at(row.input), number);
    if (count == 0)
      insert = "INSERT INTO candidates VALUES (NULL, " + marks_for(values) + ", 0, NULL)";
    index.run(insert, values);
  }
  index.run("UPDATE observations SET candidates = ? WHERE number = ?", {count, number});
  compare_with_others(index, number);
}

void remove_observation(Database& index, const std::string& key) {
  for (const Values& row : index.rows("SELECT number FROM observations WHERE key = ?", {key})) {
    forget(index, std::get<std::int64_t>(row[0]));
    index.run("DELETE FROM observations WHERE number = ?", row);
  }
}

// Each goes to the candidate with its id, or else to the one on its track.
void attach_verdicts(Database& index) {
  index.run(
      "UPDATE verdicts AS v SET candidate = coalesce("
      " (SELECT number FROM candidates WHERE id = v.id),"
      " (SELECT number FROM candidates c INDEXED BY by_frequency"
      "  WHERE c.frequency_hz BETWEEN v.frequency_hz - (abs(v.drift_hz_s) + 0.1) * ?1"
      "                           AND v.frequency_hz + (abs(v.drift_hz_s) + 0.1) * ?1"
      "  AND c.target = v.target AND abs(c.mjd - v.mjd) * 86400 <= ?1"
      "  AND abs(c.drift_hz_s - v.drift_hz_s) <= 2 * c.drift_step_hz_s"
      "  AND abs(c.frequency_hz - v.frequency_hz - c.drift_hz_s * (c.mjd - v.mjd) * 86400)"
      "      <= c.bandwidth_hz + v.bandwidth_hz + c.drift_step_hz_s * abs(c.mjd - v.mjd) * 86400"
      "  ORDER BY c.significance DESC, c.id LIMIT 1))",
      {tracks::longest_parabola_s});
}

struct Changes {
  std::vector<std::string> new_keys, old_keys, new_verdicts;

  Changes(Database& index, const Store& store) {
    std::set<std::string> keys = store.keys(), verdicts = store.verdict_names();
    index.run("SELECT key FROM observations", {}, [&](const Values& row) {
      if (keys.erase(text_of(row[0])) == 0) old_keys.push_back(text_of(row[0]));
    });
    index.run("SELECT name FROM verdicts", {},
              [&](const Values& row) { verdicts.erase(text_of(row[0])); });
    new_keys.assign(keys.begin(), keys.end());
    new_verdicts.assign(verdicts.begin(), verdicts.end());
  }
  [[nodiscard]] bool empty() const {
    return new_keys.empty() && old_keys.empty() && new_verdicts.empty();
  }
};

void catch_up(Database& index, const Store& store) {
  // So that a long build keeps what it has done, and lets other writers in.
  constexpr std::size_t keys_at_a_time = 1024;
  while (!Changes{index, store}.empty()) {
    index.transact([&] {
      Changes changes{index, store};
      changes.new_keys.resize(std::min(changes.new_keys.size(), keys_at_a_time));
      for (const std::string& key : changes.old_keys) remove_observation(index, key);
      for (const std::string& key : changes.new_keys) add_observation(index, store, key);
      for (const std::string& name : changes.new_verdicts) {
        const Verdict each = store.verdict(name);
        const Values row{
            name,        each.id,  each.verdict,      each.note,       each.time,
            each.target, each.mjd, each.frequency_hz, each.drift_hz_s, each.bandwidth_hz};
        index.run("INSERT INTO verdicts VALUES (" + marks_for(row) + ", NULL)", row);
      }
      attach_verdicts(index);
    });
  }
}

Database up_to_date(const std::filesystem::path& path, const Store& store) {
  Database index{path};
  const auto version = [&] { return number_of(index.rows("PRAGMA user_version")[0][0]); };
  if (version() == 0) {
    index.transact([&] {
      if (version() != 0) return;
      index.run_script(fmt::format("{}PRAGMA user_version = {}", schema, index_version));
    });
  }
  if (version() != index_version)
    throw Database::Damaged{path.string() + ": is of another version"};
  index.run("PRAGMA cache_size = -131072");  // KiB
  catch_up(index, store);
  return index;
}

}  // namespace

Database open_index(const Store& store) {
  const std::filesystem::path path = store.folder() / "index.sqlite";
  try {
    return up_to_date(path, store);
  } catch (const Database::Damaged&) {
    std::filesystem::remove(path.string() + "-journal");
    std::filesystem::remove(path);
    return up_to_date(path, store);
  }
}

}  // namespace multibeam::survey
