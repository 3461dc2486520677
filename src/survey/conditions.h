#pragma once

#include "src/survey/queries.h"

// A query as the WHERE clause of a statement.
namespace multibeam::survey {

struct Conditions {
  std::string sql = " WHERE 1";
  Values parameters;

  void add(const std::string& condition, const Values& values = {});
  void add_range(const std::string& column, const std::optional<run::Range>& range);
  // Of the table `c`.
  void add_place(const Query& query);
};

// On `limits c` and `observations o`. Throws io::InputError if the query asks what only candidates
// have.
Conditions conditions_on_targets(const Query& query);

}  // namespace multibeam::survey
