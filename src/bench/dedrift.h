#pragma once

#include "src/bench/probe.h"
#include "src/bench/report.h"
#include "src/run/request.h"

namespace multibeam::bench {

// The search of a filterbank beside its reading alone, and on a GPU also beside the upload alone
// and the CPU's search. `request` names the probe's device, a number of threads, and one input: an
// empty path stands for simulated noise.
Report dedrift(Probe& probe, int runs, run::Request request);

}  // namespace multibeam::bench
