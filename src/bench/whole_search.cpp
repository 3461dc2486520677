#include "src/bench/benchmarks.h"
#include "src/engine/workload_plan.h"

namespace multibeam::bench {
namespace {

// One pass is timed at each length, and counted as often as the search made it. Workloads count
// blocks by the share that was kept, so they only say how the whole number divides.
Timing bare_transforms(Probe& probe, int runs, const search::Outcome& outcome) {
  double seconds = 0;
  double spread_s = 0;
  double kept_blocks = 0;
  for (const io::InputRecord& input : outcome.record.inputs) {
    for (const io::Workload& work : input.workloads) {
      const engine::Plan plan = engine::plan_of(work);
      kept_blocks += work.blocks;
      for (const engine::LengthPlan& length : plan.lengths) {
        const Timing pass = probe.transforms(plan, length, runs);
        const double passes =
            static_cast<double>(length.passes.size()) * work.polarizations * work.blocks;
        seconds += passes * pass.median_s;
        spread_s += passes * pass.median_s * pass.spread;
      }
    }
  }
  return {seconds * static_cast<double>(outcome.blocks) / kept_blocks, spread_s / seconds};
}

}  // namespace

Report whole_search(Probe& probe, int runs, search::Request request) {
  search::Outcome outcome;
  const auto time_search = [&](bool fused) {
    request.resources.fused = fused;
    return measure(runs, [&] { return (outcome = search::run(request)).search_s; });
  };
  const Timing whole = time_search(true);
  const Timing transforms = bare_transforms(probe, runs, outcome);
  const Timing unfused = time_search(false);

  Report report = start_report(
      "search", "The search of " + request.inputs.front().path.filename().string(), probe, runs);
  const auto over = [](Timing other) {
    return [other](double seconds) { return seconds / other.median_s; };
  };
  report.compare(
      {{"whole search", whole}, {"bare transforms", transforms}, {"unfused chain", unfused}},
      {{{"seconds", "seconds", 3}},
       {{"over_transforms", "over the\ntransforms", 2}, over(transforms)},
       {{"over_search", "over the\nsearch", 2}, over(whole)}});
  report.facts = {{{"blocks", "Blocks"}, static_cast<double>(outcome.blocks)},
                  {{"detections", "Detections"}, static_cast<double>(outcome.detections)},
                  {{"samples_s", "Samples a second"}, outcome.samples / whole.median_s}};
  if (outcome.record.overflowed) {
    report.facts.push_back(
        {{"note", "Note"},
         "the search stopped at max_signals; the transforms are the whole plan's"});
  }
  return report;
}

}  // namespace multibeam::bench
