#pragma once

#include "src/run/request.h"

// The search of samples that are still arriving. Its rows are those of the same samples in a file.
namespace multibeam::search {

bool reads_a_pipe(const run::Request& request);

// For one block's time.
run::Forecast forecast_pipe(const run::Request& request, const run::Observer& observer);
run::Outcome search_pipe(const run::Request& request, const run::Observer& observer);

}  // namespace multibeam::search
