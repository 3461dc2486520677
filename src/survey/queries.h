#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "src/run/request.h"
#include "src/survey/database.h"
#include "src/survey/store.h"

// What a person asks of a survey, and tells it. Bad input throws io::InputError.
namespace multibeam::survey {

inline constexpr std::array<std::string_view, 4> verdict_names{"interference", "known_source",
                                                               "follow_up", "none"};

struct Query {
  struct Cone {
    Position middle;
    double radius_deg = 0;
  };

  std::optional<run::Range> frequency_hz, barycentric_frequency_hz, drift_hz_s, mjd;
  std::optional<std::string> target;  // in any case
  std::optional<Cone> near;
  int on_scans = 0;  // at least
  std::optional<std::string> verdict;
  bool all = false;               // and not the shortlist alone
  std::optional<std::string> id;  // that one, on the shortlist or not
};

struct Listener {
  std::function<void(const std::vector<std::string>& names)> columns;
  std::function<void(const Values&)> row;
};

// The best first.
void list_candidates(const Store& store, const Query& query, const Listener& listener);

// The query of these may have only a frequency, dates, a target and a place.
// In the order of time.
void list_observations(const Store& store, const Query& query, const Listener& listener);
// A row for each target and each of its bands, with the time on it and its limits.
void list_targets(const Store& store, const Query& query, const Listener& listener);
// The bands in which a good share of the observations have interference, as a mask.
void list_occupied(const Store& store, const Query& query, const Listener& listener);

using List = void (*)(const Store&, const Query&, const Listener&);
// Each row as an object. Returns the names of the columns, in their order.
std::vector<std::string> list_as_json(List list, const Store& store, const Query& query,
                                      const std::function<void(nlohmann::json)>& take);

// What is not given stays as it was. If any id is unknown, nothing is marked.
void mark(const Store& store, const std::vector<std::string>& ids,
          const std::optional<std::string>& verdict, const std::optional<std::string>& note);

}  // namespace multibeam::survey
