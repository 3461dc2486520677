#include "src/upgrade/trials.h"

#include <algorithm>

#include "src/engine/trials.h"
#include "src/engine/workload_plan.h"

namespace multibeam::upgrade {

io::RunRecord with_trials(io::RunRecord record) {
  std::vector<const io::Workload*> planned;
  for (io::InputRecord& input : record.inputs) {
    for (io::Workload& workload : input.workloads) {
      if (!workload.lengths.empty()) continue;
      const auto known = std::ranges::find_if(
          planned, [&](const io::Workload* each) { return io::same_plan(*each, workload); });
      if (known != planned.end()) {
        workload.lengths = (*known)->lengths;
      } else {
        workload.lengths = engine::trials_of(engine::plan_of(workload));
        planned.push_back(&workload);
      }
    }
  }
  return record;
}

}  // namespace multibeam::upgrade
