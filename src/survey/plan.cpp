#include "src/survey/plan.h"

#include <fmt/format.h>

#include <algorithm>
#include <cfloat>
#include <cmath>

#include "io/results/candidates.h"
#include "src/sift/sift.h"

namespace multibeam::survey {
namespace {

// It changes with whatever would change the observation's candidates, and with nothing else.
std::string key_of(const Observation& observation, const Options& options) {
  std::string text = observation.scan_keys();
  for (const Scan& scan : observation.scans()) {
    const std::vector<io::FrequencyRange>& masked = options.mask.ranges();
    // A table of hits does not say where its band ends.
    const double margin_hz = scan.is_table() ? HUGE_VAL : scan.input.info.sample_rate_hz;
    for (auto range = std::ranges::lower_bound(masked, scan.low_hz() - margin_hz, {},
                                               &io::FrequencyRange::high_hz);
         range != masked.end() && range->low_hz <= scan.high_hz() + margin_hz; ++range) {
      text += fmt::format(" {}:{}", std::max(range->low_hz, -DBL_MAX),
                          std::min(range->high_hz, DBL_MAX));
    }
  }
  for (const Scan& scan : observation.on) {
    for (int beam = 0; beam < std::ssize(scan.input.info.beams); ++beam) {
      const auto [sefd_jy, distance_pc] =
          options.calibrations.of(io::target_of(scan.input, beam), scan.input.info.source_name);
      text += fmt::format(" {} {}", sefd_jy, distance_pc);
    }
  }
  return digest_of(text);
}

// What was stored stays, whether its file has gone, has moved or was not given this time. But a
// file that is now read in another way, as with a recipe that came late, counts only so.
void add_stored(const std::multimap<std::string, Scan>& stored, std::vector<Scan>& scans) {
  std::set<std::string> keys;
  std::set<std::pair<std::filesystem::path, std::optional<io::UtcTime>>> formed;
  for (const Scan& scan : scans) {
    keys.insert(scan.key());
    if (scan.is_array()) formed.emplace(scan.path, scan.input.info.start_time);
  }
  for (const auto& [key, scan] : stored) {
    if (!formed.contains({scan.path, scan.input.info.start_time}) && keys.insert(scan.key()).second)
      scans.push_back(scan);
  }
}

io::FrequencyMask with_files(const io::FrequencyMask& mask, const Request& request,
                             const std::vector<Scan>& scans, std::vector<std::string>& warnings) {
  io::RunRecord all;
  for (const Scan& scan : scans) all.inputs.push_back(scan.input);
  std::vector<io::FrequencyRange> ranges = sift::read_masks(request.masks, all, warnings).ranges();
  ranges.insert(ranges.end(), mask.ranges().begin(), mask.ranges().end());
  return io::FrequencyMask{std::move(ranges)};
}

}  // namespace

Plan plan_survey(const Store& store, const Request& request) {
  Plan plan{.options = options_in_force(store, request.options)};
  std::map<std::filesystem::path, Scan> known;
  std::multimap<std::string, Scan> stored;  // by the keys of their observations
  for (const std::string& key : store.keys()) {
    for (const Scan& scan : store.read(key).observation.scans()) {
      known[scan.path] = scan;
      stored.emplace(key, scan);
    }
  }
  Found found = find_scans(request.paths, store.folder(), plan.options.search.overrides, known);
  add_stored(stored, found.scans);
  if (!request.masks.empty())
    plan.options.mask = with_files(request.options.mask, request, found.scans, plan.warnings);
  Grouping grouping = group_scans(std::move(found.scans));
  plan.unreadable = std::move(found.faults);
  plan.repeats = std::move(grouping.repeats);

  std::map<std::string, std::set<std::size_t>> entries_by_identity;
  std::set<std::string> planned;
  for (Observation& observation : grouping.observations) {
    const std::string key = key_of(observation, plan.options);
    const io::Shard& shard = plan.options.search.shard;
    const bool is_own = std::stoull(key, nullptr, 16) % shard.count == std::uint64_t(shard.index);
    for (const Scan& scan : observation.scans())
      entries_by_identity[scan.identity()].insert(plan.entries.size());
    planned.insert(key);
    plan.entries.push_back({key, std::move(observation), is_own && !stored.contains(key)});
  }
  for (const auto& [key, scan] : stored) {
    if (planned.contains(key)) continue;
    std::set<std::string>& successors = plan.outdated[key];
    for (const std::size_t entry : entries_by_identity[scan.identity()]) {
      if (successors.insert(plan.entries[entry].key).second)
        plan.entries[entry].replaces.push_back(key);
    }
  }
  return plan;
}

}  // namespace multibeam::survey
