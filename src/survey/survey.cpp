#include "src/survey/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/results/candidates.h"
#include "src/search/search.h"

namespace multibeam::survey {
namespace {

namespace fs = std::filesystem;

std::string scan_keys(const Observation& observation) {
  std::string keys = fmt::format("{} ON:", observation.on.size());
  for (const Scan& scan : observation.scans()) keys += " " + scan.key();
  return keys;
}

// The searches of one observation's scans.
class Searches {
 public:
  Searches(const Store& store, const Observation& observation, const Request& request)
      : store_{store},
        observation_{observation},
        request_{request},
        is_joint_{request.search.settled_settings().cadence && observation.on.size() > 1 &&
                  !observation.off.empty() && observation.on.front().input.filterbank} {}

  [[nodiscard]] fs::path path_of(const Scan& scan) const {
    return store_.detections_path(is_joint_ ? digest_of(scan.key() + scan_keys(observation_))
                                            : scan.key());
  }

  [[nodiscard]] std::vector<Scan> left() const {
    std::vector<Scan> scans = observation_.scans();
    const auto is_done = [&](const Scan& scan) { return exists(path_of(scan)); };
    if (!is_joint_ || std::ranges::all_of(scans, is_done)) std::erase_if(scans, is_done);
    return scans;
  }

  [[nodiscard]] run::Request request_for(std::span<const Scan> scans) const {
    run::Request request = request_.search;
    request.shard = {};
    request.settings.add("cadence", is_joint_ && scans.size() > 1 ? "true" : "false");
    for (const Scan& scan : scans) {
      request.inputs.push_back({scan.path});
      for (const fs::path& part : scan.input.overrides.later_parts)
        request.inputs.push_back({part});
    }
    return request;
  }

  void run(const run::Observer& observer) const {
    const std::vector<Scan> scans = left();
    if (scans.empty()) return;
    if (scans.front().input.filterbank && !scans.front().is_table())
      return search_filterbanks(scans, observer);
    for (const Scan& scan : scans) {
      if (scan.is_table()) {  // its hits are kept, so that it may be deleted
        io::copy_table(*io::open_table(scan.path), path_of(scan), true);
        continue;
      }
      run::Request request = request_for({&scan, 1});
      request.output = path_of(scan);
      request.resume = true;
      search::run(request, observer);
    }
  }

 private:
  // In one run, so that the next file is read while this one is searched.
  void search_filterbanks(std::span<const Scan> scans, run::Observer observer) const {
    std::vector<std::vector<io::Detection>> rows(scans.size());
    observer.found = [&](std::span<const io::Detection> some) {
      for (const io::Detection& row : some) rows.at(row.input).emplace_back(row).input = 0;
    };
    const io::RunRecord record = search::run(request_for(scans), observer).record;
    for (std::size_t input = 0; input < scans.size(); ++input) {
      const io::InputRecord& searched = record.inputs.at(input);
      if (searched.searched.empty() && !searched.filterbank)
        throw io::InputError{searched.not_searched.at(0).reason};
      io::Result result{record, std::move(rows[input])};
      result.record.inputs = {searched};
      io::write_result(path_of(scans[input]), result, true);
    }
  }

  const Store& store_;
  const Observation& observation_;
  const Request& request_;
  bool is_joint_;
};

// Returns whether all of it could be read.
bool add_observation(const Store& store, const Plan::Entry& entry, const Request& request,
                     const run::Observer& observer) {
  const Searches searches{store, entry.observation, request};
  searches.run(observer);
  sift::Request sifting = request.sift;
  for (const Scan& scan : entry.observation.scans()) {
    const bool is_on = sifting.detections.size() < entry.observation.on.size();
    (is_on ? sifting.detections : sifting.off).push_back(searches.path_of(scan));
    sifting.options.recording_folders.push_back(scan.path.parent_path());
  }
  sifting.output = store.candidates_path(entry.key);
  sifting.overwrite = true;
  sifting.options.poll = [&] { observer.progress({}); };
  const sift::Outcome outcome = sift::sift_files(sifting);
  for (const std::string& warning : outcome.warnings) observer.warning(warning);

  const io::RunRecord record = io::open_candidates(sifting.output)->record();
  const auto limit_at = [&](double drift_hz_s) {
    return sift::limit_cn0_hz(record, drift_hz_s).value_or(io::not_applicable);
  };
  const sift::Calibration& calibration = sifting.options.calibration;
  store.finish(entry.key, {entry.observation, outcome.detections, limit_at(0),
                           limit_at(sift::fastest_drift_hz_s(record)),
                           calibration.flux_w_m2(limit_at(0)), calibration.eirp_w(limit_at(0))});
  return std::ranges::none_of(record.inputs, [](const io::InputRecord& input) {
    return std::ranges::any_of(input.not_searched, &io::Omission::damaged);
  });
}

}  // namespace

Plan plan_survey(const Store& store, const Request& request) {
  std::map<fs::path, Scan> known;
  std::multimap<std::string, Scan> stored;  // by the keys of their observations
  for (const std::string& key : store.keys()) {
    for (const Scan& scan : store.read(key).observation.scans()) {
      known[scan.path] = scan;
      stored.emplace(key, scan);
    }
  }
  Found found = find_scans(request.paths, store.folder(), request.search.overrides, known);
  // What was stored stays, whether its file has gone, has moved or was not given this time.
  std::set<std::string> given;
  for (const Scan& scan : found.scans) given.insert(scan.key());
  for (const auto& [key, scan] : stored) {
    if (given.insert(scan.key()).second) found.scans.push_back(scan);
  }
  Grouping grouping = group_scans(std::move(found.scans));

  Plan plan{.unreadable = std::move(found.faults), .repeats = std::move(grouping.repeats)};
  std::map<std::string, std::set<std::string>> keys_by_identity;
  std::set<std::string> planned;
  for (Observation& observation : grouping.observations) {
    const std::string key = digest_of(scan_keys(observation) + request.sift_digest);
    const io::Shard& shard = request.search.shard;
    const bool is_own = std::stoull(key, nullptr, 16) % shard.count == std::uint64_t(shard.index);
    for (const Scan& scan : observation.scans()) keys_by_identity[scan.identity()].insert(key);
    planned.insert(key);
    plan.entries.push_back({key, std::move(observation), is_own && !stored.contains(key)});
  }
  for (const auto& [key, scan] : stored) {
    if (planned.contains(key)) continue;
    const std::set<std::string>& now = keys_by_identity[scan.identity()];
    plan.outdated[key].insert(now.begin(), now.end());
  }
  return plan;
}

double forecast_seconds(const Store& store, const Plan& plan, const Request& request) {
  std::map<std::tuple<std::string, double, std::int64_t>, double> seconds_by_shape;
  double seconds = 0;
  for (const Plan::Entry& entry : plan.entries) {
    const Searches searches{store, entry.observation, request};
    for (const Scan& scan : entry.is_new ? searches.left() : std::vector<Scan>{}) {
      if (scan.is_table()) continue;
      const auto [known, is_new] = seconds_by_shape.try_emplace(
          {scan.layout(), std::round(scan.high_hz() - scan.low_hz()), scan.input.info.samples});
      if (is_new) known->second = search::forecast(searches.request_for({&scan, 1})).seconds;
      seconds += known->second;
    }
  }
  return seconds;
}

Outcome carry_out(const Store& store, const Plan& plan, const Request& request,
                  const run::Observer& observer) {
  Outcome outcome{.damaged = !plan.unreadable.empty()};
  const std::int64_t count = std::ranges::count_if(plan.entries, &Plan::Entry::is_new);
  std::int64_t done = 0;
  run::Observer each{.warning = observer.warning};
  double share = 0;
  each.progress = [&](const run::Progress& now) {
    share = std::max(share, (static_cast<double>(done) + now.share) / static_cast<double>(count));
    observer.progress({done, count, share});
  };
  // At once, so that a run which is stopped leaves no signal in the store twice.
  auto outdated = plan.outdated;
  const auto remove_outdated = [&](const auto& is_due) {
    std::erase_if(outdated, [&](const auto& old) {
      const auto& [key, successors] = old;
      const bool goes =
          is_due(successors) &&
          std::ranges::all_of(successors, [&](const auto& next) { return store.has(next); });
      if (goes) store.remove(key);
      return goes;
    });
  };
  remove_outdated([](const auto& /*successors*/) { return true; });
  for (const Plan::Entry& entry : plan.entries) {
    if (!entry.is_new) continue;
    try {
      outcome.damaged |= !add_observation(store, entry, request, each);
      ++outcome.added;
      remove_outdated([&](const auto& successors) { return successors.contains(entry.key); });
    } catch (const io::InputError& error) {
      observer.warning(fmt::format("the observation of {} is left out: {}",
                                   entry.observation.on.front().path.string(), error.what()));
      outcome.damaged = true;
    }
    ++done;
  }
  return outcome;
}

}  // namespace multibeam::survey
