#include "src/search/search.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "io/error.h"
#include "src/search/output/collect.h"
#include "src/search/output/coverage.h"
#include "src/search/output/identity.h"
#include "src/search/pipeline/forecast.h"
#include "src/search/pipeline/pipeline.h"
#include "src/search/pipeline/relay.h"

namespace multibeam::search {
namespace {

using namespace std::chrono_literals;

constexpr auto progress_interval = 100ms;
// Ranks wait this long for one another's messages, without taking a core from the search.
constexpr auto relay_interval = 2ms;

Observer completed(Observer observer) {
  const auto ignore = [](const auto& /*news*/) {};
  if (!observer.note) observer.note = ignore;
  if (!observer.warning) observer.warning = ignore;
  if (!observer.progress) observer.progress = ignore;
  if (!observer.found) observer.found = ignore;
  return observer;
}

Schedule schedule_for(const Request& request, const Observer& observer) {
  return {open_sources(request, observer), request.selection, request.shard};
}

void warn_about_inputs(const Schedule& schedule, const Observer& observer) {
  for (const Source& source : schedule.sources()) {
    if (!source.failure.empty()) observer.warning("not searched: " + source.failure);
    for (const std::string& warning : source.layout.info.warnings) {
      observer.warning(source.input.path.string() + ": " + warning);
    }
  }
}

int processes_of(const Request& request) { return request.ranks ? request.ranks->count() : 1; }

Allotment allot_shard(const Request& request, const Schedule& schedule) {
  return allot(request, schedule, schedule.shard_end() - schedule.shard_begin());
}

Journal::Start start_of(const Request& request) {
  if (request.resume) return Journal::Start::resume;
  return request.overwrite ? Journal::Start::replace : Journal::Start::fresh;
}

void announce(const Request& request, const Schedule& schedule, const Allotment& allotment,
              const Journal& journal, const Dealer& dealer, const Observer& observer) {
  warn_about_inputs(schedule, observer);
  const int processes = processes_of(request);
  const Forecast ahead = forecast_of(schedule, allotment, processes, [&](std::int64_t id) {
    return !journal.has(id) && schedule.needs(id);
  });
  for (const std::string& line : ahead.layout) observer.note(line);
  observer.note(fmt::format(
      "searching {} block{} on {}{}{}", ahead.blocks, ahead.blocks == 1 ? "" : "s",
      allotment.device, processes > 1 ? fmt::format(", in each of {} ranks", processes) : "",
      dealer.resumed().blocks > 0 ? fmt::format("; {} are done already", dealer.resumed().blocks)
                                  : ""));
  const std::string advice = long_run_advice(ahead, schedule, allotment);
  if (!advice.empty()) observer.warning(advice);
}

Progress progress_of(const Dealer& dealer, const Pipeline& pipeline) {
  const Tally done = dealer.done();
  const Tally& to_do = dealer.to_do();
  const Tally& resumed = dealer.resumed();
  const double weight = std::min(done.weight + pipeline.weight_in_progress(), to_do.weight);
  Progress progress{
      .blocks_done = resumed.blocks + done.blocks,
      .blocks = resumed.blocks + to_do.blocks,
      .share = (resumed.weight + weight) / std::max(resumed.weight + to_do.weight, 1.0)};
  if (const auto started = pipeline.started(); started && weight > 0) {
    progress.seconds_left = seconds_since(*started) * (to_do.weight - weight) / weight;
  }
  return progress;
}

void supervise(Pipeline& pipeline, std::optional<RelayServer>& relay, const Dealer& dealer,
               Journal& journal, const Observer& observer) {
  Clock::time_point told = Clock::now();
  for (;;) {
    const bool done_here = pipeline.wait_for(relay ? relay_interval : progress_interval);
    const bool done_elsewhere = !relay || relay->serve();
    if (done_here && done_elsewhere) return;
    if (done_here) std::this_thread::sleep_for(relay_interval);
    if (Clock::now() - told < progress_interval) continue;
    told = Clock::now();
    journal.sync_if_due();
    observer.progress(progress_of(dealer, pipeline));
  }
}

Outcome lead(const Request& request, const Observer& observer) {
  const Schedule schedule = schedule_for(request, observer);
  const Allotment allotment = allot_shard(request, schedule);
  Outcome outcome{.record = opening_record(request, schedule, allotment.device)};
  if (std::optional<Outcome> finished = finished_outcome(request, schedule, outcome.record)) {
    if (request.ranks) RelayServer::dismiss(*request.ranks);
    return std::move(*finished);
  }
  Destination destination{request, schedule, outcome.record};
  const std::string identity = identity_of(schedule, request);
  Journal journal{journal_path(request), identity, schedule.size(), start_of(request)};
  Dealer dealer{schedule, journal, processes_of(request)};
  std::optional<RelayServer> relay;
  if (request.ranks) relay.emplace(*request.ranks, dealer, identity);
  announce(request, schedule, allotment, journal, dealer, observer);

  Pipeline pipeline{schedule, request.overrides, allotment, dealer, relay.has_value()};
  const Clock::time_point launched = Clock::now();
  supervise(pipeline, relay, dealer, journal, observer);

  outcome.samples = dealer.to_do().samples;
  outcome.profile = pipeline.profile();
  outcome.transfer_hidden = pipeline.transfer_hidden();
  time_stage(outcome.profile, "write", static_cast<std::int64_t>(outcome.samples),
             [&] { collect(schedule, journal, destination, observer, outcome); });
  outcome.search_s = seconds_since(pipeline.started().value_or(launched));
  journal.discard();
  return outcome;
}

// Rank 0 meets the same bad input and reports it, so this one waits for its word before it throws.
Outcome follow(const Request& request, Ranks& ranks, const Observer& observer) {
  std::optional<Schedule> schedule;
  Allotment allotment;
  try {
    allotment = allot_shard(request, schedule.emplace(schedule_for(request, observer)));
  } catch (const io::InputError&) {
    if (RelayDesk::await_identity(ranks)) throw;
    return {};
  }
  const std::optional<std::string> identity = RelayDesk::await_identity(ranks);
  if (!identity) return {};
  if (const std::string change = change_between(*identity, identity_of(*schedule, request));
      !change.empty()) {
    throw io::InputError{fmt::format(
        "between rank 0 and rank {}, {}; give every host the same files", ranks.rank(), change)};
  }
  RelayDesk desk{ranks};
  Pipeline pipeline{*schedule, request.overrides, allotment, desk, true};
  while (!pipeline.wait_for(relay_interval)) {
    desk.exchange();
    observer.progress({});
  }
  desk.finish();
  return {};
}

}  // namespace

Forecast forecast(const Request& request, const Observer& observer) {
  const Observer told = completed(observer);
  const Schedule schedule = schedule_for(request, told);
  const Allotment allotment = allot_shard(request, schedule);
  warn_about_inputs(schedule, told);
  Forecast ahead = forecast_of(schedule, allotment, processes_of(request),
                               [&](std::int64_t id) { return schedule.needs(id); });
  const std::string advice = long_run_advice(ahead, schedule, allotment);
  if (!advice.empty()) told.warning(advice);
  return ahead;
}

Outcome run(const Request& request, const Observer& observer) {
  if (request.ranks && request.ranks->rank() > 0) {
    return follow(request, *request.ranks, completed(observer));
  }
  return lead(request, completed(observer));
}

}  // namespace multibeam::search
