#include "src/run/growing_run.h"

#include "src/run/collect.h"
#include "src/run/coverage.h"
#include "src/run/threads.h"

namespace multibeam::run {

GrowingRun::GrowingRun(Request request, const Search& example, const Observer& observer)
    : request_{std::move(request)}, observer_{observer} {
  const Destination writable{request_, example, ShardTasks{0}, opening_record(request_, example)};
}

io::Result GrowingRun::advance(const Search& search, std::int64_t end) {
  const device::Clock::time_point start = device::Clock::now();
  const ShardTasks tasks{end};
  journal_.grow_to(end);
  std::vector<std::unique_ptr<Workers>> workers = search.make_workers();
  const auto devices = static_cast<int>(workers.size());
  JournalQueue queue{search, tasks, journal_, devices};
  Threads threads{search, std::move(workers), queue, devices > 1};
  while (!threads.wait_for(std::chrono::milliseconds{100})) observer_.progress({});
  totals_.samples += queue.to_do().samples;
  totals_.profile.add(threads.profile());
  totals_.search_s += device::seconds_since(start);
  io::Result step{.record = opening_record(request_, search)};
  io::InputRecord& input = step.record.inputs.front();
  input.workloads = std::move(workloads_);
  Coverage coverage{search, input, request_.selection};
  for (; done_ < end; ++done_) {
    read_task(search, done_, request_.selection, journal_, [&](Report&& report) {
      if (report.head.last) coverage.add(report);
      std::ranges::move(report.rows, std::back_inserter(step.detections));
    });
  }
  coverage.finish();
  workloads_ = input.workloads;
  return step;
}

Outcome GrowingRun::write(const Search& search, bool is_last) {
  Outcome outcome = totals_;
  outcome.record = opening_record(request_, search);
  const ShardTasks tasks{done_};
  Destination destination{request_, search, tasks, outcome.record};
  Observer observer = observer_;
  observer.progress = [](const Progress& /*progress*/) {};
  if (!is_last) observer.found = [](auto /*rows*/) {};
  collect(search, tasks, request_.selection, journal_, destination, observer, outcome);
  request_.overwrite = true;
  return outcome;
}

}  // namespace multibeam::run
