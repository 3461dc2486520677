#include "src/search/search.h"

#include "src/cutout/input_files.h"
#include "src/run/resources.h"
#include "src/run/run.h"
#include "src/search/stamp_writer.h"
#include "src/search/time_budget.h"
#include "src/sift/top_candidates.h"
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

Outcome run(const Request& request, const Observer& observer, const HearSignals& hear) {
  if (reads_a_pipe(request)) return search_pipe(request, observer, hear);
  if (request.keep.empty()) return run::run_search(open_search, request, observer);
  const Observer told = run::completed(observer);
  const StampWriter stamps{request, told};
  sift::TopCandidates strongest{run::limits_of(request).memory_bytes / 8};
  Observer keeping = told;
  keeping.found = [&](std::span<const io::Detection> rows) {
    strongest.add(rows);
    told.found(rows);
  };
  return run::run_search(open_search, request, keeping, [&](const Outcome& outcome) {
    cutout::InputFiles files{outcome.record, {}, "cut-outs"};
    stamps.save(strongest.significant(outcome.record), outcome.record,
                [&](int input) { return files.open(input).source; });
    for (const std::string& warning : files.warnings()) told.warning(warning);
  });
}

}  // namespace multibeam::search
