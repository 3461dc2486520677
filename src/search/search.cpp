#include "src/search/search.h"

#include "src/run/run.h"
#include "src/voltage/search.h"

namespace multibeam::search {

Forecast forecast(const Request& request, const Observer& observer) {
  return run::forecast_search(voltage::open_search, request, observer);
}

Outcome run(const Request& request, const Observer& observer) {
  return run::run_search(voltage::open_search, request, observer);
}

}  // namespace multibeam::search
