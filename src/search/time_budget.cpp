#include "src/search/time_budget.h"

#include <fmt/core.h>

#include <algorithm>
#include <array>

#include "io/error.h"
#include "io/text.h"
#include "src/run/ranks.h"
#include "src/run/run.h"
#include "src/run/sources.h"
#include "src/voltage/search.h"

namespace multibeam::search {
namespace {

struct Depth {
  std::int64_t extra_doublings;
  std::int64_t follow_ups;
};

// Each finds fainter tones than the one before, at about twice the cost.
constexpr std::array depths{Depth{-3, 300},    Depth{-2, 1'000}, Depth{-1, 3'000},
                            Depth{0, 3'000},   Depth{0, 20'000}, Depth{1, 20'000},
                            Depth{1, 100'000}, Depth{2, 50'000}, Depth{2, 300'000}};

}  // namespace

std::unique_ptr<run::Search> open_within_budget(const run::Request& request,
                                                const run::Observer& observer) {
  const auto open = [&](const Depth& depth, const run::Observer& told) {
    run::Request deeper = request;
    deeper.change_settings = [depth, change = request.change_settings](io::Settings& settings) {
      if (change) change(settings);
      settings.extra_doublings = depth.extra_doublings;
      settings.follow_ups = depth.follow_ups;
    };
    return voltage::open_search(deeper, told);
  };
  const int processes =
      request.shard.count * (request.ranks != nullptr ? request.ranks->count() : 1);
  const run::Observer quiet = run::completed({.progress = observer.progress});
  const auto seconds_of = [&](const Depth& depth) {
    return open(depth, quiet)->forecast([](std::int64_t) { return true; }).seconds / processes;
  };
  const auto* const too_deep = std::ranges::partition_point(depths, [&](const Depth& depth) {
    try {
      return seconds_of(depth) <= request.budget_s;
    } catch (const io::InputError&) {
      return false;  // past a limit; any other fault comes up again below
    }
  });
  if (too_deep == depths.begin()) {
    throw io::InputError{fmt::format(
        "even the quickest search would take {}; raise `budget_s`, or lower `max_drift_hz_s`",
        io::duration_text(seconds_of(depths.front())))};
  }
  const Depth& chosen = *std::prev(too_deep);
  observer.note(fmt::format("the budget allows extra_doublings={} and follow_ups={}",
                            chosen.extra_doublings, chosen.follow_ups));
  return open(chosen, observer);
}

}  // namespace multibeam::search
