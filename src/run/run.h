#pragma once

#include "src/run/search.h"

// Runs any search: threads, journal, resuming, shards, ranks, progress and the output.
namespace multibeam::run {

// Opens the inputs and plans their search. The observer that it gets has all of its functions.
using OpenSearch = std::function<std::unique_ptr<Search>(const Request&, const Observer&)>;

Forecast forecast_search(const OpenSearch& open, const Request& request, const Observer& observer);
// `finish` writes whatever else the run owes, once the observer has found all rows. The run can be
// resumed until it returns.
using Finish = std::function<void(const Outcome&)>;
Outcome run_search(const OpenSearch& open, const Request& asked, const Observer& observer,
                   const Finish& finish = {});

// With something harmless for each function that it lacks.
Observer completed(Observer observer);

}  // namespace multibeam::run
