#include "src/search/search.h"

#include "io/error.h"
#include "src/cutout/input_files.h"
#include "src/device/fault.h"
#include "src/run/run.h"
#include "src/search/stamp_writer.h"
#include "src/sift/top_candidates.h"
#include "src/spectra/filterbank_search.h"
#include "src/work_unit/layout.h"

namespace multibeam::search {
namespace {

std::unique_ptr<run::Search> open_search(const Request& request, const Observer& observer) {
  if (spectra::are_filterbanks(request)) return spectra::open_search(request, observer);
  return voltage::open_search(request, observer, work_unit::lay_out);
}

}  // namespace

Forecast forecast(const Request& request, const Observer& observer) {
  if (reads_a_pipe(request)) return forecast_pipe(request, observer);
  return run::forecast_search(open_search, request, observer);
}

Outcome run(const Request& request, const Observer& observer, const HearSignals& hear) try {
  if (reads_a_pipe(request)) return search_pipe(request, observer, hear);
  if (request.keep.empty()) return run::run_search(open_search, request, observer);
  const StampWriter stamps{request, observer};
  const run::Limits limits = run::limits_of(request);
  sift::TopCandidates strongest{limits.share_bytes(limits.kept_share / 2)};
  Observer keeping = observer;
  keeping.found = [&](std::span<const io::Detection> rows) {
    strongest.add(rows);
    observer.found(rows);
  };
  bool lacks_stamps = false;
  Outcome done = run::run_search(open_search, request, keeping, [&](const Outcome& outcome) {
    cutout::InputFiles files{outcome.record, {}, "cut-outs"};
    stamps.save(strongest.significant(outcome.record), outcome.record,
                [&](int input) { return files.open(input).source; });
    for (const std::string& warning : files.warnings()) observer.warning(warning);
    lacks_stamps = !files.warnings().empty();
  });
  done.damaged |= lacks_stamps;
  return done;
} catch (const std::exception& error) {
  if (device::is_gpu_fault(error)) throw io::MachineError{error.what()};
  throw;
}

}  // namespace multibeam::search
