#include "src/survey/report.h"

#include <algorithm>
#include <cmath>
#include <nlohmann/json.hpp>

#include "io/output_file.h"
#include "io/results/candidates.h"
#include "io/text.h"
#include "src/report/page.h"
#include "src/sift/limits.h"
#include "src/survey/index.h"
#include "src/survey/options.h"
#include "src/survey/pictures.h"
#include "src/survey/queries.h"
#include "src/version.h"

namespace multibeam::survey {
namespace {

using nlohmann::json;

constexpr std::string_view survey_markup =
#include "embedded/src/survey/report.html.inc"
    ;
constexpr std::string_view survey_script =
#include "embedded/src/survey/report.js.inc"
    ;

constexpr std::size_t most_listed = 4000;

// Of all candidates, and of the shortlist. The outer bins take what lies beyond them.
class Histogram {
 public:
  Histogram(double low, double high, int bins)
      : low_{low}, high_{high}, all_(bins), listed_(bins) {}

  void add(double value, bool is_listed) {
    const auto bins = static_cast<double>(all_.size());
    const double place = std::clamp((value - low_) / (high_ - low_) * bins, 0.0, bins - 1);
    if (std::isnan(place)) return;
    ++all_[static_cast<std::size_t>(place)];
    listed_[static_cast<std::size_t>(place)] += is_listed ? 1 : 0;
  }
  [[nodiscard]] json as_json() const {
    return {{"range", {low_, high_}}, {"all", all_}, {"listed", listed_}};
  }

 private:
  double low_, high_;
  std::vector<std::int64_t> all_, listed_;
};

// The histograms, and how many candidates each step takes.
void add_counts(Database& index, json& data, const std::function<void()>& poll) {
  const Values whole = index.rows(
      "SELECT count(*), total(detections), min(low_hz), max(high_hz), min(nullif(start_time, '')),"
      " max(start_time), total(fault != '') FROM observations")[0];
  const Values most = index.rows("SELECT max(abs(drift_hz_s)), max(snr) FROM candidates")[0];
  const double fastest_hz_s = std::fmax(number_of(most[0]), 0.1);
  Histogram frequencies{number_of(whole[2]), number_of(whole[3]), 240};
  Histogram drifts{-fastest_hz_s, fastest_hz_s, 61};
  Histogram snrs{0.5, std::log10(std::fmax(number_of(most[1]), 100)), 60};
  std::array<std::int64_t, io::flag_names.size()> flagged{};
  std::array<std::int64_t, 4> rest{};
  std::int64_t count = 0;
  index.run(
      "SELECT frequency_hz, drift_hz_s, snr, flags, CASE WHEN seen_elsewhere THEN 0"
      " WHEN NOT stands_out THEN 1 WHEN same_as IS NOT NULL THEN 2 ELSE 3 END FROM candidates",
      {}, [&](const Values& row) {
        const io::Flags flags = io::flags_from_text(text_of(row[3]));
        const std::int64_t fate = std::get<std::int64_t>(row[4]);
        ++(flags.empty() ? rest.at(fate) : flagged.at(flags.first()));
        frequencies.add(number_of(row[0]), fate == 3);
        drifts.add(number_of(row[1]), fate == 3);
        snrs.add(std::log10(number_of(row[2])), fate == 3);
        if (++count % (1 << 16) == 0 && poll) poll();
      });
  for (std::size_t flag = 0; flag < flagged.size(); ++flag)
    data["flagged"].push_back(json::array({io::flag_names.at(flag), flagged.at(flag)}));
  data.update({{"observations", number_of(whole[0])},
               {"detections", number_of(whole[1])},
               {"first_time", text_of(whole[4])},
               {"last_time", text_of(whole[5])},
               {"incomplete", number_of(whole[6])},
               {"total", count},
               {"elsewhere", rest[0]},
               {"faint", rest[1]},
               {"returns", rest[2]},
               {"frequencies", frequencies.as_json()},
               {"drifts", drifts.as_json()},
               {"snrs", snrs.as_json()}});
}

report::Outcome write_survey_report(const report::Request& request) {
  const Store store{request.candidates};
  report::require_page_name(request.output);
  io::OutputFile file{request.output, request.overwrite};
  const run::Request search = options_in_force(store).search;
  json data{
      {"title", store.name()},
      {"version", program_version()},
      {"preset", search.preset_name()},
      {"settings", search.settings.text()},
      {"fastest_drift_hz_s", sift::fastest_drift_hz_s({.settings = search.settled_settings()})},
      {"significant_below", io::significant_false_alarms},
      {"verdicts", json::object()},
      {"targets", json::array()},
      {"shortlist", json::array()},
      {"cards", json::array()}};
  Database index = open_index(store);
  add_counts(index, data, request.poll);
  data["target_names"] = list_as_json(list_targets, store, {},
                                      [&](json row) { data["targets"].push_back(std::move(row)); });
  std::map<std::string, std::int64_t> verdicts;
  data["shortlist_names"] = list_as_json(list_candidates, store, {}, [&](json row) {
    ++verdicts[row["verdict"].is_null() ? "none" : row["verdict"].get<std::string>()];
    if (data["shortlist"].size() < most_listed) data["shortlist"].push_back(std::move(row));
  });
  data["verdicts"] = verdicts;
  report::Outcome outcome{data["shortlist"].size()};
  for (std::size_t place = 0; place < std::min(request.top, outcome.listed); ++place) {
    if (request.poll) request.poll();
    outcome.pictured +=
        data["cards"].emplace_back(card_of(store, data["shortlist"][place])).count("card");
  }
  file.write(report::page_text({survey_markup, survey_script}, data));
  file.commit();
  return outcome;
}

}  // namespace

report::Outcome write_report(const report::Request& request) {
  return is_directory(request.candidates) ? write_survey_report(request)
                                          : report::write_report(request);
}

}  // namespace multibeam::survey
