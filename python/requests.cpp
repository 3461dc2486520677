#include "python/requests.h"

#include <nanobind/stl/map.h>

#include "io/text.h"
#include "python/inputs.h"
#include "python/tables.h"

namespace multibeam::python {
namespace {

namespace fs = std::filesystem;

std::int64_t size_in(const nb::dict& options, const char* key) {
  const auto text = taken<std::string>(options, key);
  return text ? io::parse_size_bytes(*text) : 0;
}

// A number, a dictionary by name, or the path of a table.
sift::ByTarget quantity_in(const nb::dict& options, const char* key,
                           io::TargetTable (*read_table)(const fs::path&)) {
  sift::ByTarget quantity;
  if (!options.contains(key) || options[key].is_none()) return quantity;
  if (io::TargetTable named; nb::try_cast(options[key], named)) {
    for (const auto& [name, value] : named) quantity.table[io::target_key(name)] = value;
  } else if (fs::path path; nb::try_cast(options[key], path)) {
    quantity.table = read_table(path);
  } else {
    take(options, key, quantity.all);
  }
  return quantity;
}

}  // namespace

run::Request request_in(const nb::dict& options) {
  run::Request request{.overrides = overrides_in(options)};
  for (const nb::handle facts : nb::cast<nb::list>(options["arrays"]))
    request.inputs.push_back(input_of(nb::cast<nb::dict>(facts)));
  for (const fs::path& path : nb::cast<std::vector<fs::path>>(options["paths"])) {
    request.inputs.push_back({path});
  }
  take(options, "preset", request.preset);
  if (options.contains("budget_s") && options["budget_s"].equal(nb::str("realtime"))) {
    request.budget_s = run::Request::real_time;
  } else {
    take(options, "budget_s", request.budget_s);
  }
  if (const auto file = taken<fs::path>(options, "settings_file")) request.settings.add_file(*file);
  for (const std::string& assignment : nb::cast<std::vector<std::string>>(options["settings"])) {
    request.settings.add(assignment);
  }
  request.selection.frequency_hz = range_in(options, "frequency_hz");
  request.selection.time_s = range_in(options, "time_s");
  take(options, "beams", request.selection.beams);
  take(options, "device", request.resources.device);
  take(options, "threads", request.resources.threads);
  take(options, "streams", request.resources.streams);
  request.resources.memory_bytes = size_in(options, "memory");
  request.resources.gpu_memory_bytes = size_in(options, "gpu_memory");
  take(options, "scratch", request.resources.scratch);
  take(options, "keep", request.keep);
  take(options, "output", request.output);
  take(options, "format", request.format);
  take(options, "overwrite", request.overwrite);
  take(options, "resume", request.resume);
  return request;
}

sift::Calibrations calibrations_in(const nb::dict& options) {
  return {quantity_in(options, "sefd_jy", io::read_sefds_jy),
          quantity_in(options, "distance_pc", io::read_distances_pc)};
}

io::FrequencyMask mask_of(const std::vector<std::pair<double, double>>& ranges_hz) {
  std::vector<io::FrequencyRange> ranges;
  ranges.reserve(ranges_hz.size());
  for (const auto& [from, to] : ranges_hz)
    ranges.push_back({std::min(from, to), std::max(from, to)});
  return io::FrequencyMask{std::move(ranges)};
}

run::Observer observer_of(const nb::callable& note, const nb::callable& warn,
                          const nb::callable& progress) {
  const auto telling = [](const nb::callable& listener) {
    return [&listener](std::string_view message) {
      const nb::gil_scoped_acquire gil;
      listener(io::printable(message));
    };
  };
  return {
      .note = telling(note), .warning = telling(warn), .progress = [&](const run::Progress& now) {
        check_for_interrupt();
        const nb::gil_scoped_acquire gil;
        progress(now.share, now.blocks_done, now.blocks, now.seconds_left);
      }};
}

}  // namespace multibeam::python
