#pragma once

#include "io/results/run_record.h"
#include "src/engine/plan.h"

namespace multibeam::engine {

// The passes and rules that a recorded workload was searched with.
inline Plan plan_of(const io::Workload& workload) {
  return make_plan(workload.settings, {.samples = workload.block_samples,
                                       .sample_rate_hz = workload.sample_rate_hz,
                                       .polarizations = workload.polarizations,
                                       .angle_range_deg = workload.angle_range_deg,
                                       .beam_width_deg = workload.beam_width_deg,
                                       .rules = workload.rules});
}

}  // namespace multibeam::engine
