#include "python/survey.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/variant.h>

#include "python/calls.h"
#include "src/survey/queries.h"

namespace multibeam::python {
namespace {

survey::Query query_in(const nb::dict& options) {
  survey::Query query{.frequency_hz = range_in(options, "frequency_hz"),
                      .barycentric_frequency_hz = range_in(options, "barycentric_frequency_hz"),
                      .drift_hz_s = range_in(options, "drift_hz_s"),
                      .mjd = range_in(options, "mjd")};
  take(options, "target", query.target);
  if (const auto near = taken<std::array<double, 3>>(options, "near_deg"))
    query.near = {{(*near)[0], (*near)[1]}, (*near)[2]};
  take(options, "on_scans", query.on_scans);
  take(options, "verdict", query.verdict);
  take(options, "all", query.all);
  return query;
}

using Answer = std::pair<std::vector<std::string>, std::vector<survey::Values>>;

Answer list_survey(const std::filesystem::path& folder, bool observations,
                   const nb::dict& options) {
  const survey::Query query = query_in(options);
  Answer answer;
  without_gil([&] {
    (observations ? survey::list_observations : survey::list_candidates)(
        survey::Store{folder}, query,
        {[&](const auto& names) { answer.first = names; },
         [&](const survey::Values& row) { answer.second.push_back(row); }});
  });
  return answer;
}

void mark_survey(const std::filesystem::path& folder, const std::vector<std::string>& ids,
                 const nb::dict& options) {
  const auto verdict = taken<std::string>(options, "verdict");
  const auto note = taken<std::string>(options, "note");
  without_gil([&] { survey::mark(survey::Store{folder}, ids, verdict, note); });
}

}  // namespace

void bind_survey(nb::module_& module) {
  module.def("require_survey",
             [](const std::filesystem::path& folder) { const survey::Store store{folder}; });
  module.def("list_survey", list_survey);
  module.def("mark_survey", mark_survey);
}

}  // namespace multibeam::python
