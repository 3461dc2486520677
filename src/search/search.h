#pragma once

#include "src/run/request.h"
#include "src/search/pipe_search.h"

// The way in for the front ends. It picks the kind of search that suits the inputs, and runs it.
namespace multibeam::search {

using namespace multibeam::run;  // the request, and what is heard back

// Checks the request and plans it, without searching or writing.
Forecast forecast(const Request& request, const Observer& observer = {});

// `hear` is optional, and is told of a pipe's signals after each block.
Outcome run(const Request& request, const Observer& observer = {}, const HearSignals& hear = {});

}  // namespace multibeam::search
