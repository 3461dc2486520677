#include "src/run/choice.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <map>

#include "io/error.h"
#include "io/settings/presets.h"
#include "io/text.h"
#include "src/run/coverage.h"
#include "src/run/destination.h"
#include "src/run/remote_queue.h"

namespace multibeam::run {
namespace {

using Depth = std::pair<std::int64_t, std::int64_t>;  // extra_doublings and follow_ups

// Each finds fainter tones than the one before, at up to four times the cost.
constexpr std::array depths{Depth{-3, 300},    Depth{-2, 1'000}, Depth{-1, 3'000},
                            Depth{0, 3'000},   Depth{0, 20'000}, Depth{1, 20'000},
                            Depth{1, 100'000}, Depth{2, 50'000}, Depth{2, 300'000}};

// The request under each choice that its given settings leave open, the quickest first.
std::map<Depth, Request> options_of(Request request) {
  // Memory must not decide what is sought, so the choice is timed as if there were plenty.
  request.resources.memory_bytes = INT64_MAX;
  request.resources.gpu_memory_bytes = 0;
  std::map<Depth, Request> options;
  for (const auto& [extra_doublings, follow_ups] : depths) {
    request.choice = fmt::format("follow_ups = {}\n", follow_ups);
    if (!request.settings.keys.contains("fft_lengths")) {
      request.choice += fmt::format("extra_doublings = {}\n", extra_doublings);
    }
    const io::Settings settings = request.settled_settings();
    options.try_emplace({settings.extra_doublings, settings.follow_ups}, request);
  }
  return options;
}

// A finished run has no journal left, but its output shows which search it was.
bool has_finished(const OpenSearch& open, const Request& request, const Observer& quiet) try {
  const std::unique_ptr<Search> search = open(request, quiet);
  return finished_outcome(request, *search, {*search, request.shard, names_folder(request.output)},
                          opening_record(request, *search))
      .has_value();
} catch (const io::InputError&) {
  return false;
}

// Of each input, the stretch of time that is searched.
double recorded_s(const Search& search) {
  std::map<int, Range> spans;
  for (std::int64_t id = 0; id < search.tasks(); ++id) {
    const Task task = search.task(id);
    Range& span = spans.try_emplace(task.input, Range{HUGE_VAL, -HUGE_VAL}).first->second;
    span = {std::min(span.low, task.region.start_s), std::max(span.high, task.region.end_s)};
  }
  double seconds = 0;
  for (const auto& [input, span] : spans) seconds += span.high - span.low;
  return seconds;
}

std::string choose(const OpenSearch& open, const Request& request, const Observer& quiet) {
  const std::map<Depth, Request> options = options_of(request);
  if (request.resume && exists(request.output) && !exists(journal_path(request))) {
    for (const auto& [depth, option] : options) {
      if (has_finished(open, option, quiet)) return option.choice;
    }
  }
  const auto all = [](std::int64_t /*id*/) { return true; };
  const auto fits = [&](const Search& search) {
    // Far from the budget, a rough time decides.
    constexpr double rough_factor = 5, longest_start_s = 2;
    const double budget_s = search.plan().limits.processes *
                            (request.budget_s > 0 ? request.budget_s : recorded_s(search));
    const double rough_s = search.forecast(all).seconds;
    return rough_factor * rough_s + longest_start_s < budget_s ||
           (rough_s < rough_factor * budget_s && search.timed_seconds(all) <= budget_s);
  };
  const auto too_deep = std::ranges::partition_point(options, [&](const auto& option) {
    try {
      return fits(*open(option.second, quiet));
    } catch (const io::InputError&) {
      return false;  // past a limit; any other fault comes up again below
    }
  });
  if (too_deep != options.begin()) return std::prev(too_deep)->second.choice;
  const std::unique_ptr<Search> quickest = open(options.begin()->second, quiet);
  throw io::InputError{fmt::format(
      "even the quickest search would take {}; raise `budget_s`, or lower `max_drift_hz_s`",
      io::duration_text(quickest->timed_seconds(all) / quickest->plan().limits.processes))};
}

}  // namespace

Request settled(const OpenSearch& open, Request request, const Observer& observer) {
  const Journal::Origin earlier =
      request.resume ? Journal::origin_of(journal_path(request)) : Journal::Origin{};
  if (earlier.is_version2) {
    observer.note("an earlier release began this run, so it is finished without the follow-up");
    request.settings.add_text(io::no_follow_up, "version 2");
  }
  request.begun_with_narrow_steps = earlier.is_earlier_release;
  if (!request.has_budget()) return request;
  if (request.ranks && request.ranks->rank() > 0) {
    request.choice = await_rank_0(*request.ranks);
    return request;
  }
  request.choice = earlier.choice;
  if (request.choice.empty())
    request.choice = choose(open, request, {.progress = observer.progress});
  const io::Settings settings = request.settled_settings();
  observer.note(fmt::format("the budget {} extra_doublings={} and follow_ups={}",
                            earlier.choice.empty() ? "allows" : "of the run's first part allowed",
                            settings.extra_doublings, settings.follow_ups));
  return request;
}

}  // namespace multibeam::run
