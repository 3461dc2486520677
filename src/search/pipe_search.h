#pragma once

#include "io/results/candidates.h"
#include "src/run/request.h"

// The search of samples that are still arriving. Its rows are those of the same samples in a file.
namespace multibeam::search {

// Takes the signals of a block that noise would not give, the clean ones first.
using HearSignals = std::function<void(std::span<const io::Candidate>)>;

bool reads_a_pipe(const run::Request& request);

// For one block's time.
run::Forecast forecast_pipe(const run::Request& request, const run::Observer& observer);
run::Outcome search_pipe(const run::Request& request, const run::Observer& observer,
                         const HearSignals& hear);

}  // namespace multibeam::search
