#include "src/survey/index.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/results/candidates.h"
#include "io/text.h"
#include "src/run/request.h"
#include "src/sift/course.h"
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

void insert(Database& index, const std::string& table, const Values& row) {
  index.run("INSERT INTO " + table + " VALUES (" + marks_for(row) + ")", row);
}

constexpr double null = io::not_applicable;

std::int64_t add_row_of(Database& index, const std::string& key, const StoredObservation& stored,
                        const io::RunRecord& record) {
  const Observation& observation = stored.observation;
  const Scan& first = observation.on.front();
  nlohmann::json files = nlohmann::json::array();
  for (const Scan& scan : observation.scans()) files.push_back(io::printable(scan.path.string()));
  const std::optional<io::UtcTime>& start = first.input.info.start_time;
  std::vector<io::FrequencyRange> band = sift::searched_band(record).ranges();
  if (band.empty()) band = {{first.low_hz(), first.high_hz()}};
  insert(index, "observations",
         {null, key, io::source_name_of(first.input),
          start ? io::iso_text(std::chrono::round<std::chrono::milliseconds>(*start)) : "",
          first.position().ra_deg, first.position().dec_deg, band.front().low_hz,
          band.back().high_hz, sift::searched_time_s(record), sift::share_lost(record),
          std::ssize(observation.on), std::ssize(observation.off), stored.detections,
          observation.fault, files.dump(), null, null});
  const auto number = std::get<std::int64_t>(index.rows("SELECT last_insert_rowid()")[0][0]);
  for (const io::Limit& limit : record.limits) {
    Values row{number, limit.target};
    for (const std::optional<double>& value :
         {limit.ra_deg, limit.dec_deg, limit.sefd_jy, limit.distance_pc, limit.cn0_hz,
          limit.fast_cn0_hz, limit.flux_w_m2, limit.eirp_w}) {
      row.emplace_back(value.value_or(null));
    }
    insert(index, "limits", row);
  }
  return number;
}

// Of all its scans, counted from the start of one of them.
run::Range time_span_around(const io::InputRecord& own, const io::RunRecord& record) {
  run::Range span_s{0, io::time_span_s(own.info)};
  for (const io::InputRecord& other : record.inputs) {
    if (!own.info.start_time || !other.info.start_time) continue;
    const double start_s = io::seconds_between(*own.info.start_time, *other.info.start_time);
    span_s = {std::min(span_s.low, start_s),
              std::max(span_s.high, start_s + io::time_span_s(other.info))};
  }
  return span_s;
}

Values values_of(const io::Candidate& row, const io::InputRecord& input, run::Range span_s,
                 std::int64_t observation) {
  const auto frequency_at = [&](double time_s) {
    return row.frequency_hz + row.drift_hz_s * (time_s - row.time_s);
  };
  const double bin_hz = sift::finest_bin_hz(input, row.bandwidth_hz);
  return {null,
          observation,
          row.id,
          row.rank,
          io::target_of(input, row.beam),
          row.file,
          std::string{io::name_of(row.kind)},
          std::int64_t{row.beam},
          row.mjd,
          row.ra_deg,
          row.dec_deg,
          row.frequency_hz,
          row.drift_hz_s,
          row.bandwidth_hz,
          row.snr,
          std::int64_t{row.lines},
          row.spacing_hz,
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
          frequency_at(span_s.low),
          frequency_at(span_s.high),
          row.bandwidth_hz / io::strongest_duration_s(row, input),
          bin_hz / 2,
          bin_hz / row.duration_s,
          std::int64_t{row.kind == io::Kind::carrier},
          std::int64_t{row.on_scans > 0 && is_shortlisted(row)},
          std::int64_t{0},
          null};
}

void add_signals(Database& index, io::TableReader& reader, std::int64_t observation,
                 const std::function<void(const io::Candidate&)>& count = {}) {
  const io::RunRecord& record = reader.record();
  std::map<int, run::Range> spans_s;  // by input
  std::string statement;
  for (io::Candidate row; reader.read(row); row = {}) {
    const io::InputRecord& input = record.inputs.at(row.input);
    if (!spans_s.contains(row.input)) spans_s[row.input] = time_span_around(input, record);
    const Values values = values_of(row, input, spans_s[row.input], observation);
    if (statement.empty()) statement = "INSERT INTO signals VALUES (" + marks_for(values) + ")";
    index.run(statement, values);
    if (count) count(row);
  }
}

void add_observation(Database& index, const Store& store, const std::string& key) {
  const auto reader = io::open_candidates(store.path_of(Part::candidates, key));
  const std::int64_t number = add_row_of(index, key, store.read(key), reader->record());
  std::int64_t count = 0;
  sift::FlaggedBand flagged{reader->record()};
  add_signals(index, *reader, number, [&](const io::Candidate& row) {
    ++count;
    flagged.add(row);
  });
  if (const auto off_lines = store.path_of(Part::off_lines, key); exists(off_lines))
    add_signals(index, *io::open_candidates(off_lines), number);
  index.run("UPDATE observations SET candidates = ?, share_flagged = ? WHERE number = ?",
            {count, flagged.share(), number});
  compare_with_others(index, number);
}

void remove_observation(Database& index, const std::string& key) {
  for (const Values& row : index.rows("SELECT number FROM observations WHERE key = ?", {key})) {
    forget(index, std::get<std::int64_t>(row[0]));
    index.run("DELETE FROM limits WHERE observation = ?", row);
    index.run("DELETE FROM observations WHERE number = ?", row);
  }
}

// Each goes to the candidate with its id, or else to the one on its track.
void attach_verdicts(Database& index) {
  index.run(
      "UPDATE verdicts AS v SET candidate = coalesce("
      " (SELECT number FROM candidates WHERE id = v.id),"
      " (SELECT number FROM signals c INDEXED BY by_frequency"
      "  WHERE c.frequency_hz BETWEEN v.frequency_hz - (abs(v.drift_hz_s) + 0.1) * ?1"
      "                           AND v.frequency_hz + (abs(v.drift_hz_s) + 0.1) * ?1"
      "  AND c.on_scans > 0 AND c.target = v.target AND abs(c.mjd - v.mjd) * 86400 <= ?1"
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
      for (const std::string& key : changes.new_keys) {
        try {
          add_observation(index, store, key);
        } catch (const io::InputError&) {
          if (store.has(key)) throw;  // or else a run has just replaced it
        }
      }
      for (const std::string& name : changes.new_verdicts) {
        const Verdict each = store.verdict(name);
        insert(index, "verdicts",
               {name, each.id, each.verdict, each.note, each.time, each.target, each.mjd,
                each.frequency_hz, each.drift_hz_s, each.bandwidth_hz, null});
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
