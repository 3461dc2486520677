#pragma once

#include <cstdint>

#include "src/bench/probe.h"
#include "src/bench/report.h"
#include "src/run/request.h"

namespace multibeam::bench {

// Green Bank's finest product, with a coarse channel for each thread up to 16.
struct SimulatedBand {
  std::uint64_t seed = 1;
  std::int64_t channels_per_coarse = 1 << 20;
};

// The search of a filterbank beside its reading alone, and on a GPU also beside the upload alone
// and the CPU's search. `request` names the probe's device, a number of threads, and one input: an
// empty path stands for `band`, first crowded with interference and then empty.
Report dedrift(Probe& probe, int runs, const run::Request& request, const SimulatedBand& band = {});

}  // namespace multibeam::bench
