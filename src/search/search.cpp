#include "src/search/search.h"

#include "src/run/run.h"
#include "src/spectra/filterbank_search.h"
#include "src/voltage/search.h"

namespace multibeam::search {
namespace {

std::unique_ptr<run::Search> open_search(const Request& request, const Observer& observer) {
  return spectra::are_filterbanks(request) ? spectra::open_search(request, observer)
                                           : voltage::open_search(request, observer);
}

}  // namespace

Forecast forecast(const Request& request, const Observer& observer) {
  return run::forecast_search(open_search, request, observer);
}

Outcome run(const Request& request, const Observer& observer) {
  return run::run_search(open_search, request, observer);
}

}  // namespace multibeam::search
