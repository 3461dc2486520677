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
  bool all = false;  // and not the shortlist alone
};

struct Listener {
  std::function<void(const std::vector<std::string>& names)> columns;
  std::function<void(const Values&)> row;
};

// The best first.
void list_candidates(const Store& store, const Query& query, const Listener& listener);
// In the order of time. Of the query, only the frequency, the date, the target and `near` count.
void list_observations(const Store& store, const Query& query, const Listener& listener);

// What is not given stays as it was. If any id is unknown, nothing is marked.
void mark(const Store& store, const std::vector<std::string>& ids,
          const std::optional<std::string>& verdict, const std::optional<std::string>& note);

}  // namespace multibeam::survey
