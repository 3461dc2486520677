#include <fmt/format.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "src/bench/benchmarks.h"
#include "src/bench/crowded_band.h"
#include "src/simulate/filterbank.h"

namespace multibeam::bench {
namespace {

constexpr std::int64_t piece_channels = 1 << 18;

// Calls read(slab) on `threads` threads, for pieces of one row that make up the filterbank.
void for_each_piece(const io::FilterbankInfo& info, int threads,
                    const std::function<void(const io::Slab&)>& read) {
  const std::int64_t pieces = (info.channels + piece_channels - 1) / piece_channels;
  tbb::task_arena{threads}.execute([&] {
    tbb::parallel_for(std::int64_t{0}, pieces * info.rows, [&](std::int64_t index) {
      const std::int64_t first = index % pieces * piece_channels;
      read({first, std::min(piece_channels, info.channels - first), index / pieces, 1});
    });
  });
}

// The scene's pixels, held in `power`.
std::unique_ptr<io::Filterbank> in_memory(const simulate::Scene& scene, int threads,
                                          std::vector<float>& power) {
  const auto simulated = simulate::make_filterbank(scene);
  const io::FilterbankInfo& info = simulated->info();
  power.resize(info.rows * info.channels);
  for_each_piece(info, threads, [&](const io::Slab& slab) {
    const std::int64_t first = slab.first_row * info.channels + slab.first_channel;
    simulated->read(slab, std::span{power}.subspan(first), info.channels);
  });
  return io::filterbank_of(info, power);
}

Timing time_reading(const io::Filterbank& filterbank, int threads, int runs) {
  std::vector<std::vector<float>> room(threads, std::vector<float>(piece_channels));
  return time_work(runs, [&] {
    for_each_piece(filterbank.info(), threads, [&](const io::Slab& slab) {
      filterbank.read(slab, room[tbb::this_task_arena::current_thread_index()], piece_channels);
    });
  });
}

// Adds one filterbank's times to the report, and gives that of its search. A file has no `name`.
double add_band(Report& report, const io::Filterbank& filterbank, Probe& probe, int runs,
                search::Request request, const std::string& name, const std::string& key_prefix) {
  constexpr std::size_t upload_bytes = 256 << 20;
  const io::FilterbankInfo& info = filterbank.info();
  const double pixels = static_cast<double>(info.rows) * static_cast<double>(info.channels);
  search::Outcome outcome;
  const auto time_search = [&] {
    return measure(runs, [&] { return (outcome = search::run(request)).search_s; });
  };
  std::vector<TimedWork> works{
      {"whole search", time_search()},
      {"reading alone", time_reading(filterbank, request.resources.threads, runs)}};
  if (const std::optional<Timing> upload = probe.upload(upload_bytes, runs)) {
    works.push_back({"upload alone", upload->times(pixels * sizeof(float) / upload_bytes)});
    request.resources.device = "cpu";
    works.push_back({"search on the CPU", time_search()});
  }
  report.compare(works,
                 {{{"seconds", name.empty() ? "seconds" : name + "\nseconds", 3}},
                  rate({"mpixels_s", "M pixels/s"}, pixels / 1e6)},
                 name.empty() ? "time" : name, key_prefix);
  if (report.facts.empty()) {
    report.facts = {{{"rows", "Rows"}, static_cast<double>(info.rows)},
                    {{"channels", "Channels"}, static_cast<double>(info.channels)},
                    {{"threads", "Host threads"}, static_cast<double>(request.resources.threads)}};
  }
  report.facts.push_back(
      {{key_prefix + "detections", name.empty() ? "Detections" : "Detections, " + name},
       static_cast<double>(outcome.detections)});
  return works.front().timing.median_s;
}

}  // namespace

Report dedrift(Probe& probe, int runs, const search::Request& request, const SimulatedBand& band) {
  const std::filesystem::path& path = request.inputs.at(0).path;
  Report report = start_report(
      "dedrift",
      "The de-drift search of " +
          (path.empty() ? "a crowded band and an empty one, in memory" : path.filename().string()),
      probe, runs);
  if (!path.empty()) {
    // A file is opened anew for each run, so that none knows where its compressed blocks start.
    add_band(report, *io::open_filterbank(path, request.overrides), probe, runs, request, "", "");
    return report;
  }
  const int threads = request.resources.threads;
  simulate::Scene empty = simulate::parse_scene(
      fmt::format("[filterbank]\ncoarse_channels = {}\nchannels_per_coarse = {}",
                  std::min(threads, 16), band.channels_per_coarse),
      "noise");
  empty.seed = band.seed;
  std::vector<float> power;  // of one after the other
  const auto add_scene = [&](const simulate::Scene& scene, const char* name,
                             const char* key_prefix) {
    search::Request own = request;
    own.inputs[0].filterbank = in_memory(scene, threads, power);
    return add_band(report, *own.inputs[0].filterbank, probe, runs, own, name, key_prefix);
  };
  const double crowded_s = add_scene(crowded(empty), "crowded", "crowded_");
  const double empty_s = add_scene(empty, "empty", "");
  report.facts.push_back(
      {{"crowded_over_empty", "Time to search, crowded over empty", 2}, crowded_s / empty_s});
  return report;
}

}  // namespace multibeam::bench
