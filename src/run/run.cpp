#include "src/run/run.h"

#include <fmt/core.h>

#include <algorithm>
#include <thread>

#include "io/error.h"
#include "io/protected_files.h"
#include "io/results/fingerprint.h"
#include "io/text.h"
#include "src/device/fault.h"
#include "src/run/collect.h"
#include "src/run/coverage.h"
#include "src/run/identity.h"
#include "src/run/remote_queue.h"
#include "src/run/resources.h"
#include "src/run/sources.h"
#include "src/run/threads.h"

namespace multibeam::run {
namespace {

using namespace std::chrono_literals;
using device::Clock;
using device::seconds_since;

constexpr auto progress_interval = 100ms;
// Ranks wait this long for one another's messages, without taking a core from the search.
constexpr auto message_interval = 2ms;

int processes_of(const Request& request) { return request.ranks ? request.ranks->count() : 1; }

void warn_about_inputs(const Search& search, const Observer& observer) {
  for (const Source& source : search.sources()) {
    if (!source.failure.empty()) observer.warning("not searched: " + source.failure);
    for (const std::string& warning : source.record.info.warnings) {
      observer.warning(source.input.path.string() + ": " + warning);
    }
  }
}

void warn_if_long(const Forecast& forecast, const Observer& observer) {
  constexpr double long_run_s = 600;
  if (forecast.seconds <= long_run_s) return;
  observer.warning(
      fmt::format("this will take about {}. To make it shorter: {}; or split it with `shard`",
                  io::duration_text(forecast.seconds), forecast.ways_to_shorten));
}

Forecast forecast_for(const Request& request, const Search& search,
                      const std::function<bool(std::int64_t)>& to_do) {
  Forecast forecast = search.forecast(to_do);
  forecast.device = search.device();
  forecast.seconds /= processes_of(request);
  return forecast;
}

Journal::Start start_of(const Request& request) {
  if (request.resume) return Journal::Start::resume;
  return request.overwrite ? Journal::Start::replace : Journal::Start::fresh;
}

void announce(const Forecast& ahead, int processes, std::int64_t done, const Observer& observer) {
  for (const std::string& line : ahead.layout) observer.note(line);
  observer.note(fmt::format("searching {} block{} on {}{}{}", ahead.blocks,
                            ahead.blocks == 1 ? "" : "s", ahead.device,
                            processes > 1 ? fmt::format(", in each of {} ranks", processes) : "",
                            done > 0 ? fmt::format("; {} are done already", done) : ""));
  warn_if_long(ahead, observer);
}

Progress progress_of(const JournalQueue& queue, const Threads& threads) {
  const Tally done = queue.done();
  const Tally& to_do = queue.to_do();
  const Tally& resumed = queue.resumed();
  const double weight = std::clamp(done.weight + threads.weight_in_progress(), 0.0, to_do.weight);
  Progress progress{
      .blocks_done = resumed.tasks + done.tasks,
      .blocks = resumed.tasks + to_do.tasks,
      .share = (resumed.weight + weight) / std::max(resumed.weight + to_do.weight, 1.0)};
  if (const auto started = threads.started(); started && weight > 0) {
    progress.seconds_left = seconds_since(*started) * (to_do.weight - weight) / weight;
  }
  return progress;
}

void supervise(Threads& threads, std::optional<QueueServer>& server, const JournalQueue& queue,
               Journal& journal, const Observer& observer) {
  Clock::time_point told = Clock::now();
  for (;;) {
    const bool done_here = threads.wait_for(server ? message_interval : progress_interval);
    const bool done_elsewhere = !server || server->serve();
    if (done_here && done_elsewhere) return;
    if (done_here) std::this_thread::sleep_for(message_interval);
    if (Clock::now() - told < progress_interval) continue;
    told = Clock::now();
    journal.sync_if_due();
    observer.progress(progress_of(queue, threads));
  }
}

// What all ranks must agree on.
std::string shared_identity(const Search& search, const io::RunRecord& record) {
  return io::fingerprint_line("the program's version", record.program_version) +
         identity_of(search, record);
}

Outcome lead(const Search& search, Request request, const Observer& observer,
             const Finish& finish) {
  io::ProtectedFiles read;
  for (const Source& source : search.sources()) {
    if (!source.input.is_open()) read.add(source.input.path, source.overrides);
  }
  const ShardTasks shard{search, request.shard};
  Outcome outcome{.record = opening_record(request, search)};
  if (std::optional<Outcome> finished = finished_outcome(request, search, shard, outcome.record)) {
    if (!finish || holds_whole_rows(request.output)) {
      if (request.ranks) QueueServer::dismiss(*request.ranks);
      if (!finish) return std::move(*finished);
      const std::unique_ptr<io::TableReader> reader = io::open_table(request.output);
      for (io::Detection row; reader->read(row); row = {}) observer.found({&row, 1});
      finish(*finished);
      return std::move(*finished);
    }
    observer.note("the finished output cannot say which stamps are due, so it is searched anew");
    request.overwrite = true;
  }
  Destination destination{request, search, shard, outcome.record};
  const auto is_power = [](const Source& source) { return source.record.filterbank.has_value(); };
  Journal journal{journal_path(request),
                  {.text = identity_of(search, outcome.record),
                   .of_version2 = [&] { return journal2_identity_of(search, request); },
                   .of_filterbanks = std::ranges::any_of(search.sources(), is_power)},
                  search.tasks(),
                  start_of(request)};
  if (journal.was_outdated()) {
    observer.note("an earlier release began this run by another method, so it is searched anew");
  }
  std::vector<std::unique_ptr<Workers>> workers = search.make_workers();
  const int devices = processes_of(request) * static_cast<int>(workers.size());
  JournalQueue queue{search, shard, journal, devices};
  std::optional<QueueServer> server;
  if (request.ranks) server.emplace(*request.ranks, queue, shared_identity(search, outcome.record));
  warn_about_inputs(search, observer);
  if (const std::string why = why_cpu(request); !why.empty()) observer.note(why);
  announce(
      forecast_for(request, search, [&](auto id) { return !journal.has(id) && shard.needs(id); }),
      processes_of(request), queue.resumed().tasks, observer);

  Threads threads{search, std::move(workers), queue, devices > 1};
  const Clock::time_point launched = Clock::now();
  supervise(threads, server, queue, journal, observer);

  outcome.samples = queue.to_do().samples;
  outcome.profile = threads.profile();
  outcome.transfer_hidden = outcome.profile.transfer_hidden();
  device::time_stage(outcome.profile, "write", outcome.samples, [&] {
    collect(search, shard, request.selection, journal, destination, observer, outcome);
  });
  outcome.search_s = seconds_since(threads.started().value_or(launched));
  if (finish) finish(outcome);
  journal.discard();
  return outcome;
}

// Rank 0 meets the same bad input and reports it, so this one waits for its word before it throws.
void follow(const OpenSearch& open, const Request& request, const Observer& observer) {
  Ranks& ranks = *request.ranks;
  std::unique_ptr<Search> search;
  try {
    search = open(request, observer);
  } catch (const io::InputError&) {
    if (RemoteQueue::await_identity(ranks)) throw;
    return;
  }
  const std::optional<std::string> identity = RemoteQueue::await_identity(ranks);
  if (!identity) return;
  if (const std::string change = io::change_between_copies(
          *identity, shared_identity(*search, opening_record(request, *search)));
      !change.empty()) {
    throw io::InputError{fmt::format(
        "between rank 0 and rank {}, {}; give every host the same files", ranks.rank(), change)};
  }
  RemoteQueue queue{ranks};
  Threads threads{*search, search->make_workers(), queue, true};
  while (!threads.wait_for(message_interval)) {
    queue.exchange();
    observer.progress({});
  }
  queue.finish();
}

}  // namespace

Observer completed(Observer observer) {
  const auto ignore = [](const auto& /*news*/) {};
  if (!observer.note) observer.note = ignore;
  if (!observer.warning) observer.warning = ignore;
  if (!observer.progress) observer.progress = ignore;
  if (!observer.found) observer.found = ignore;
  if (!observer.block_done) observer.block_done = ignore;
  if (!observer.has_enough) observer.has_enough = [] { return false; };
  return observer;
}

Forecast forecast_search(const OpenSearch& open, const Request& request, const Observer& observer) {
  const Observer told = completed(observer);
  const std::unique_ptr<Search> search = open(request, told);
  const ShardTasks shard{*search, request.shard};
  warn_about_inputs(*search, told);
  Forecast ahead = forecast_for(request, *search, [&](auto id) { return shard.needs(id); });
  if (std::string why = why_cpu(request); !why.empty()) ahead.layout.push_back(std::move(why));
  warn_if_long(ahead, told);
  return ahead;
}

Outcome run_search(const OpenSearch& open, const Request& asked, const Observer& observer,
                   const Finish& finish) try {
  const Observer told = completed(observer);
  Request request = asked;
  if (request.resume && Journal::is_version2(journal_path(request))) {
    told.note("an earlier release began this run, so it is finished without the follow-up");
    request.change_settings = [&](io::Settings& settings) {
      settings = io::without_follow_up(changed(settings, asked));
    };
  }
  if (!request.ranks || request.ranks->rank() == 0)
    return lead(*open(request, told), request, told, finish);
  follow(open, request, told);
  return {};
} catch (const std::exception& error) {
  if (device::is_gpu_fault(error)) throw io::MachineError{error.what()};
  throw;
}

}  // namespace multibeam::run
