#include "src/search/search.h"

#include "src/cutout/input_files.h"
#include "src/run/run.h"
#include "src/search/keep.h"
#include "src/search/pipe_search.h"
#include "src/search/time_budget.h"
#include "src/spectra/filterbank_search.h"
#include "src/voltage/search.h"

namespace multibeam::search {
namespace {

std::unique_ptr<run::Search> open_search(const Request& request, const Observer& observer) {
  if (spectra::are_filterbanks(request)) return spectra::open_search(request, observer);
  return request.budget_s > 0 ? open_within_budget(request, observer)
                              : voltage::open_search(request, observer);
}

}  // namespace

Forecast forecast(const Request& request, const Observer& observer) {
  if (reads_a_pipe(request)) return forecast_pipe(request, observer);
  return run::forecast_search(open_search, request, observer);
}

Outcome run(const Request& request, const Observer& observer) {
  if (reads_a_pipe(request)) return search_pipe(request, observer);
  if (request.keep.empty()) return run::run_search(open_search, request, observer);
  const Observer told = run::completed(observer);
  Keeper keeper{request, told};
  Observer keeping = told;
  keeping.found = [&](std::span<const io::Detection> rows) {
    keeper.add(rows);
    told.found(rows);
  };
  Outcome outcome = run::run_search(open_search, request, keeping);
  cutout::InputFiles files{outcome.record, {}, "cut-outs"};
  keeper.save(outcome.record, [&](int input) { return files.open(input).recording.get(); });
  for (const std::string& warning : files.warnings()) told.warning(warning);
  return outcome;
}

}  // namespace multibeam::search
