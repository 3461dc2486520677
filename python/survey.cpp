#include "python/survey.h"

#include <nanobind/stl/array.h>
#include <nanobind/stl/variant.h>

#include "python/requests.h"
#include "src/review/server.h"
#include "src/survey/queries.h"
#include "src/survey/survey.h"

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

Answer list_survey(const std::filesystem::path& folder, const std::string& kind,
                   const nb::dict& options) {
  const survey::Query query = query_in(options);
  const std::map<std::string, survey::List> lists{{"candidates", survey::list_candidates},
                                                  {"observations", survey::list_observations},
                                                  {"targets", survey::list_targets},
                                                  {"occupied", survey::list_occupied}};
  Answer answer;
  without_gil([&] {
    lists.at(kind)(survey::Store{folder}, query,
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

void add_to_survey(const std::filesystem::path& folder, const nb::dict& options,
                   const nb::callable& warn, const nb::callable& progress) {
  survey::Request request{.options = {request_in(options), {}, false, calibrations_in(options)}};
  for (const run::Input& input : std::exchange(request.options.search.inputs, {}))
    request.paths.push_back(input.path);
  take(options, "mask_files", request.masks);
  if (const auto ranges = taken<std::vector<std::pair<double, double>>>(options, "masked_hz")) {
    request.options.mask = mask_of(*ranges);
    request.options.has_mask = true;
  }
  const run::Observer observer = observer_of(warn, warn, progress);
  without_gil([&] {
    const survey::Store store{folder, true};
    const survey::Plan plan = survey::plan_survey(store, request);
    for (const std::string& line : plan.unreadable) observer.warning(line);
    survey::carry_out(store, plan, observer);
  });
}

// It serves for as long as Python keeps it.
struct Review {
  review::Server server;
  Review(const std::filesystem::path& folder, int port) : server{survey::Store{folder}, port} {}
};

}  // namespace

void bind_survey(nb::module_& module) {
  module.def("require_survey",
             [](const std::filesystem::path& folder) { const survey::Store store{folder}; });
  nb::class_<Review>(module, "Review")
      .def(nb::init<const std::filesystem::path&, int>())
      .def("address", [](const Review& review) { return review.server.address(); });
  module.def("add_to_survey", add_to_survey);
  module.def("list_survey", list_survey);
  module.def("mark_survey", mark_survey);
}

}  // namespace multibeam::python
