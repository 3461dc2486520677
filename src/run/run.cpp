#include "src/run/run.h"

#include <fmt/format.h>

#include <algorithm>
#include <thread>

#include "io/error.h"
#include "io/protected_files.h"
#include "io/results/fingerprint.h"
#include "io/text.h"
#include "src/run/choice.h"
#include "src/run/collect.h"
#include "src/run/coverage.h"
#include "src/run/identity.h"

namespace multibeam::run {
namespace {

using namespace std::chrono_literals;
using device::Clock;
using device::seconds_since;

constexpr auto progress_interval = 100ms;
// Ranks wait this long for one another's messages, without taking a core from the search.
constexpr auto message_interval = 2ms;

int ranks_of(const Request& request) { return request.ranks ? request.ranks->count() : 1; }

Journal::Identity journal_identity(const Search& search, const Request& request,
                                   const io::RunRecord& record) {
  const auto is_power = [](const Source& source) { return source.record.filterbank.has_value(); };
  return {.text = identity_of(search, record),
          .choice = request.choice,
          .of_version2 = [&] { return journal2_identity_of(search, request); },
          .of_filterbanks = std::ranges::any_of(search.sources(), is_power)};
}

Journal::Start start_of(const Request& request) {
  if (request.resume) return Journal::Start::resume;
  return request.overwrite ? Journal::Start::replace : Journal::Start::fresh;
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
  const ShardTasks shard{search, request.shard, names_folder(request.output)};
  io::RunRecord record = opening_record(request, search);
  if (std::optional<Outcome> finished = finished_outcome(request, search, shard, record)) {
    if (!finish || holds_whole_rows(request.output)) {
      if (request.ranks) tell_other_ranks(*request.ranks, {});
      if (!finish) return std::move(*finished);
      const std::unique_ptr<io::TableReader> reader = io::open_table(request.output);
      for (io::Detection row; reader->read(row); row = {}) observer.found({&row, 1});
      finish(*finished);
      return std::move(*finished);
    }
    observer.note("the finished output cannot say which stamps are due, so it is searched anew");
    request.overwrite = true;
  }
  Run run{search, request, observer, shard, record, journal_path(request)};
  run.announce();
  run.finish_tasks();
  run.dismiss_workers();
  Outcome outcome = run.write(std::move(record), observer.found);
  if (finish) finish(outcome);
  run.discard_journal();
  return outcome;
}

// Rank 0 meets the same bad input and reports it, so this one waits for its word before it throws.
void follow(const OpenSearch& open, const Request& request, const Observer& observer) {
  Ranks& ranks = *request.ranks;
  std::unique_ptr<Search> search;
  try {
    search = open(request, observer);
  } catch (const io::InputError&) {
    if (!await_rank_0(ranks).empty()) throw;
    return;
  }
  const std::string identity = await_rank_0(ranks);
  if (identity.empty()) return;
  if (const std::string change = io::change_between_copies(
          identity, shared_identity(*search, opening_record(request, *search)));
      !change.empty()) {
    throw io::InputError{fmt::format(
        "between rank 0 and rank {}, {}; give every host the same files", ranks.rank(), change)};
  }
  RemoteQueue queue{ranks};
  Threads threads{*search, queue, true};
  while (!threads.wait_for(message_interval)) {
    queue.exchange();
    observer.progress({});
  }
  queue.finish();
}

}  // namespace

Run::Run(const Search& search, Request request, const Observer& observer, const ShardTasks& tasks,
         const io::RunRecord& record, const std::filesystem::path& journal)
    : search_{search},
      request_{std::move(request)},
      observer_{observer},
      tasks_{tasks},
      destination_{std::in_place, request_, search, tasks, record},
      journal_{journal, journal_identity(search, request_, record), tasks.end(),
               start_of(request_)},
      queue_{search, journal_, ranks_of(request_) * search.plan().limits.devices()} {
  queue_.add(tasks);
  if (!request_.ranks) return;
  tell_other_ranks(*request_.ranks, shared_identity(search, record));
  server_.emplace(*request_.ranks, queue_);
}

void Run::announce() const {
  if (journal_.was_outdated()) {
    observer_.note("an earlier release began this run by another method, so it is searched anew");
  }
  const Forecast ahead = forecast_for(request_, search_, observer_, [&](std::int64_t id) {
    return tasks_.needs(id) && !journal_.has(id);
  });
  for (const std::string& line : ahead.layout) observer_.note(line);
  const int ranks = ranks_of(request_);
  const std::int64_t done = queue_.resumed().tasks;
  observer_.note(fmt::format("searching {} on {}{}{}", io::counted(ahead.blocks, "block"),
                             ahead.device,
                             ranks > 1 ? fmt::format(", in each of {} ranks", ranks) : "",
                             done > 0 ? fmt::format("; {} are done already", done) : ""));
}

void Run::add_tasks(std::int64_t end) {
  tasks_ = {0, end};
  journal_.grow_to(end);
  queue_.add(tasks_);
}

void Run::finish_tasks() {
  const Clock::time_point called = Clock::now();
  if (threads_) {
    threads_->wake();
  } else {
    threads_.emplace(search_, queue_, server_ || search_.plan().limits.devices() > 1);
  }
  for (Clock::time_point told = called;;) {
    const bool done_here = threads_->wait_for(server_ ? message_interval : progress_interval);
    const bool done_elsewhere = !server_ || server_->serve();
    if (done_here && done_elsewhere) break;
    if (done_here) std::this_thread::sleep_for(message_interval);
    if (Clock::now() - told < progress_interval) continue;
    told = Clock::now();
    journal_.sync_if_due();
    observer_.progress(progress());
  }
  busy_s_ += seconds_since(std::max(called, threads_->started().value_or(called)));
}

void Run::dismiss_workers() {
  profile_ = threads_.value().profile();
  threads_.reset();
}

Progress Run::progress() const {
  const Threads& threads = threads_.value();
  const Tally done = queue_.done();
  const Tally& to_do = queue_.to_do();
  const Tally& resumed = queue_.resumed();
  const double weight = std::clamp(done.weight + threads.weight_in_progress(), 0.0, to_do.weight);
  Progress now{.blocks_done = resumed.tasks + done.tasks,
               .blocks = resumed.tasks + to_do.tasks,
               .share = (resumed.weight + weight) / std::max(resumed.weight + to_do.weight, 1.0)};
  if (const auto started = threads.started(); started && weight > 0) {
    now.seconds_left = seconds_since(*started) * (to_do.weight - weight) / weight;
  }
  return now;
}

io::Result Run::result_of(const ShardTasks& some, io::RunRecord record) const {
  std::vector<io::Detection> rows;
  const auto keep = [&](auto more) { rows.insert(rows.end(), more.begin(), more.end()); };
  Outcome outcome{.record = std::move(record)};
  Destination nowhere{{}, search_, some, outcome.record};
  collect(search_, some, request_.selection, journal_, nowhere, {.found = keep}, outcome);
  return {std::move(outcome.record), std::move(rows)};
}

Outcome Run::write(io::RunRecord record, const Observer::Rows& found) {
  const Clock::time_point called = Clock::now();
  if (!destination_) destination_.emplace(request_, search_, tasks_, record);
  Outcome outcome{.record = std::move(record),
                  .samples = queue_.to_do().samples,
                  .profile = threads_ ? threads_->profile() : profile_};
  device::time_stage(outcome.profile, "write", outcome.samples, [&] {
    collect(search_, tasks_, request_.selection, journal_, *destination_,
            {.progress = observer_.progress, .found = found}, outcome);
  });
  destination_.reset();
  request_.overwrite = true;
  outcome.search_s = busy_s_ += seconds_since(called);
  return outcome;
}

Forecast forecast_for(const Request& request, const Search& search, const Observer& observer,
                      const std::function<bool(std::int64_t)>& to_do) {
  constexpr double long_run_s = 600;
  for (const Source& source : search.sources()) {
    if (!source.failure.empty()) observer.warning("not searched: " + source.failure);
    for (const std::string& warning : source.record.info.warnings) {
      observer.warning(source.input.path.string() + ": " + warning);
    }
  }
  const ResourcePlan& plan = search.plan();
  Forecast ahead = search.forecast(to_do);
  ahead.device = plan.limits.device;
  ahead.memory_bytes = plan.memory_bytes;
  ahead.gpu_memory_bytes = plan.gpu_memory_bytes;
  ahead.scratch_bytes = plan.limits.devices() * plan.scratch_slots * plan.slot_bytes;
  ahead.seconds /= ranks_of(request);
  if (std::string why = why_cpu(request); !why.empty()) ahead.layout.push_back(std::move(why));
  if (ahead.seconds > long_run_s) {
    observer.warning(
        fmt::format("this will take about {}. To make it shorter: {}; or split it with `shard`",
                    io::duration_text(ahead.seconds), ahead.ways_to_shorten));
  }
  return ahead;
}

Forecast forecast_search(const OpenSearch& open, const Request& request, const Observer& observer) {
  const std::unique_ptr<Search> search = open(settled(open, request, observer), observer);
  const ShardTasks shard{*search, request.shard, names_folder(request.output)};
  const auto to_do = [&](std::int64_t id) { return shard.needs(id); };
  Forecast ahead = forecast_for(request, *search, observer, to_do);
  ahead.seconds = search->timed_seconds(to_do) / ranks_of(request);
  return ahead;
}

Outcome run_search(const OpenSearch& open, const Request& asked, const Observer& observer,
                   const Finish& finish) {
  const Request request = settled(open, asked, observer);
  if (request.ranks && request.ranks->rank() > 0) {
    follow(open, request, observer);
    return {};
  }
  if (request.ranks && request.has_budget()) tell_other_ranks(*request.ranks, request.choice);
  return lead(*open(request, observer), request, observer, finish);
}

}  // namespace multibeam::run
