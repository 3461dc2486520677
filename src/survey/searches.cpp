#include "src/survey/searches.h"

#include <algorithm>
#include <thread>

#include "io/error.h"
#include "io/input_file.h"
#include "io/results/results.h"
#include "src/run/resources.h"
#include "src/search/search.h"

namespace multibeam::survey {
namespace {

namespace fs = std::filesystem;

void read_ahead(const std::stop_token& stop, const fs::path& path) try {
  constexpr std::int64_t step_bytes = 1 << 20;  // the system ignores the rest of a longer wish
  const io::InputFile file{path};
  const std::int64_t end = std::min(file.size(), run::machine_memory_bytes() / 8);
  for (std::int64_t at = 0; at < end && !stop.stop_requested(); at += step_bytes)
    file.read_ahead(at, step_bytes);
} catch (const io::InputError&) {  // NOLINT(bugprone-empty-catch): its search will say why
}

// Also starts to read the next file, once the disk has little more to do for this search.
run::Observer reading_ahead(run::Observer observer, const fs::path& next) {
  constexpr double late_share = 0.6;
  observer.progress = [progress = observer.progress, next,
                       reader = std::make_shared<std::jthread>()](const run::Progress& now) {
    if (now.share >= late_share && !next.empty() && !reader->joinable())
      *reader = std::jthread{read_ahead, next};
    progress(now);
  };
  return observer;
}

}  // namespace

Searches::Searches(const Store& store, const Observation& observation, const run::Request& search)
    : store_{store},
      observation_{observation},
      search_{search},
      is_joint_{search.settled_settings().cadence && observation.on.size() > 1 &&
                !observation.off.empty() && observation.on.front().input.filterbank &&
                !observation.on.front().is_table()} {}

fs::path Searches::path_of(const Scan& scan) const {
  return store_.detections_path(is_joint_ ? digest_of(scan.key() + observation_.scan_keys())
                                          : scan.key());
}

std::vector<Scan> Searches::left() const {
  std::vector<Scan> scans = observation_.scans();
  const auto is_done = [&](const Scan& scan) { return exists(path_of(scan)); };
  if (!is_joint_ || std::ranges::all_of(scans, is_done)) std::erase_if(scans, is_done);
  return scans;
}

run::Request Searches::request_for(std::span<const Scan> scans) const {
  run::Request request = search_;
  request.shard = {};
  request.settings.add("cadence", is_joint_ && scans.size() > 1 ? "true" : "false");
  request.overrides.beam_recipe = scans.front().input.overrides.beam_recipe;
  for (const Scan& scan : scans) {
    request.inputs.push_back({scan.path});
    for (const fs::path& part : scan.input.overrides.later_parts)
      request.inputs.push_back({scan.path.parent_path() / part});
  }
  return request;
}

void Searches::run(const run::Observer& observer, const fs::path& next) const {
  const std::vector<Scan> scans = left();
  if (scans.empty()) return;
  if (scans.front().input.filterbank && !scans.front().is_table())
    return search_filterbanks(scans, reading_ahead(observer, next));
  for (auto scan = scans.begin(); scan != scans.end(); ++scan) {
    if (scan->is_table()) {  // its hits are kept, so that it may be deleted
      const auto hits = io::open_table(scan->path);
      io::copy_table(*hits, *io::create_result(path_of(*scan), hits->record(), true));
      continue;
    }
    run::Request request = request_for({scan, 1});
    request.output = path_of(*scan);
    request.resume = true;
    search::run(request, reading_ahead(observer, scan + 1 == scans.end() ? next : scan[1].path));
  }
}

// In one run, which goes from file to file without a pause.
void Searches::search_filterbanks(std::span<const Scan> scans, run::Observer observer) const {
  std::vector<std::vector<io::Detection>> rows(scans.size());
  observer.found = [&](std::span<const io::Detection> some) {
    for (const io::Detection& row : some) rows.at(row.input).emplace_back(row).input = 0;
  };
  const io::RunRecord record = search::run(request_for(scans), observer).record;
  for (std::size_t input = 0; input < scans.size(); ++input) {
    const io::InputRecord& searched = record.inputs.at(input);
    if (searched.searched.empty() && !searched.filterbank)
      throw io::InputError{searched.not_searched.at(0).reason};
    io::Result result{record, std::move(rows[input])};
    result.record.inputs = {searched};
    io::write_result(path_of(scans[input]), result, true);
  }
}

}  // namespace multibeam::survey
