#pragma once

#include "src/run/request.h"

// The way in for the front ends. It picks the kind of search that suits the inputs, and runs it.
namespace multibeam::search {

using run::Forecast;
using run::Input;
using run::not_selected;
using run::Observer;
using run::Outcome;
using run::Progress;
using run::Range;
using run::Ranks;
using run::Request;
using run::Resources;
using run::Selection;

// Checks the request and plans it, without searching or writing.
Forecast forecast(const Request& request, const Observer& observer = {});

Outcome run(const Request& request, const Observer& observer = {});

}  // namespace multibeam::search
