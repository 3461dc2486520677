#include "src/bench/dedrift.h"

#include <fmt/core.h>
#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "src/bench/benchmarks.h"
#include "src/bench/crowded_band.h"
#include "src/run/run.h"
#include "src/simulate/filterbank.h"
#include "src/spectra/filterbank_search.h"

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
  return measure(runs, [&] {
    return seconds_for([&] {
      for_each_piece(filterbank.info(), threads, [&](const io::Slab& slab) {
        filterbank.read(slab, room[tbb::this_task_arena::current_thread_index()], piece_channels);
      });
    });
  });
}

double pixels_in(const io::FilterbankInfo& info) {
  return static_cast<double>(info.rows) * static_cast<double>(info.channels);
}

// What was measured on one filterbank.
struct TimedBand {
  std::string name;  // empty for a file
  io::FilterbankInfo info;
  std::vector<std::pair<std::string, Timing>> timings;
  std::int64_t detections = 0;
};

TimedBand time_band(std::string name, const io::Filterbank& filterbank, Probe& probe, int runs,
                    run::Request request) {
  TimedBand band{std::move(name), filterbank.info()};
  const auto time_search = [&] {
    return measure(runs, [&] {
      const run::Outcome outcome = run::run_search(spectra::open_search, request, {});
      band.detections = outcome.detections;
      return outcome.search_s;
    });
  };
  band.timings = {{"whole search", time_search()},
                  {"reading alone", time_reading(filterbank, request.resources.threads, runs)}};
  constexpr std::size_t upload_bytes = 256 << 20;
  if (std::optional<Timing> upload = probe.upload(upload_bytes, runs)) {
    upload->median_s *= pixels_in(band.info) * sizeof(float) / upload_bytes;
    band.timings.emplace_back("upload alone", *upload);
    request.resources.device = "cpu";
    band.timings.emplace_back("search on the CPU", time_search());
  }
  return band;
}

// One after the other, in the same memory.
std::vector<TimedBand> time_simulated(const SimulatedBand& band, Probe& probe, int runs,
                                      run::Request request) {
  const int threads = request.resources.threads;
  simulate::Scene empty = simulate::parse_scene(
      fmt::format("[filterbank]\ncoarse_channels = {}\nchannels_per_coarse = {}",
                  std::min(threads, 16), band.channels_per_coarse),
      "noise");
  empty.seed = band.seed;
  std::vector<float> power;
  const auto time_scene = [&](std::string name, const simulate::Scene& scene) {
    request.inputs[0].filterbank = in_memory(scene, threads, power);
    return time_band(std::move(name), *request.inputs[0].filterbank, probe, runs, request);
  };
  return {time_scene("crowded", crowded(empty)), time_scene("empty", empty)};
}

void add_band(Report& report, const TimedBand& band, const std::string& key_prefix) {
  const std::string heading = band.name.empty() ? "" : band.name + "\n";
  report.columns.insert(report.columns.end(), {{key_prefix + "seconds", heading + "seconds", 3},
                                               {key_prefix + "spread_percent", "spread\n%", 1},
                                               {key_prefix + "mpixels_s", "M pixels/s"}});
  Series series{.name = band.name.empty() ? "time" : band.name, .joined = false};
  for (std::size_t row = 0; row < band.timings.size(); ++row) {
    const Timing& timing = band.timings[row].second;
    report.rows[row].insert(report.rows[row].end(), {timing.median_s, timing.spread * 100,
                                                     pixels_in(band.info) / timing.median_s / 1e6});
    series.points.emplace_back(row, timing.median_s);
  }
  report.plots.front().series.push_back(std::move(series));
  report.facts.push_back(
      {{key_prefix + "detections", band.name.empty() ? "Detections" : "Detections, " + band.name},
       static_cast<double>(band.detections)});
}

}  // namespace

Report dedrift(Probe& probe, int runs, const run::Request& request, const SimulatedBand& band) {
  const std::filesystem::path& path = request.inputs.at(0).path;
  // A file is opened anew for each run, so that none knows where its compressed blocks start.
  const std::vector<TimedBand> bands =
      path.empty() ? time_simulated(band, probe, runs, request)
                   : std::vector{time_band("", *io::open_filterbank(path, request.overrides), probe,
                                           runs, request)};
  const TimedBand& last = bands.back();

  Report report = start_report(
      "dedrift",
      "The de-drift search of " +
          (path.empty() ? "a crowded band and an empty one, in memory" : path.filename().string()),
      probe, runs);
  report.columns = {{"work", "work"}};
  report.plots = {{.y_label = "seconds"}};
  for (const auto& [work, timing] : last.timings) {
    report.rows.push_back({work});
    report.plots.front().x_names.push_back(work);
  }
  report.facts = {{{"rows", "Rows"}, static_cast<double>(last.info.rows)},
                  {{"channels", "Channels"}, static_cast<double>(last.info.channels)},
                  {{"threads", "Host threads"}, static_cast<double>(request.resources.threads)}};
  if (path.empty()) {
    const auto search_s = [](const TimedBand& each) { return each.timings[0].second.median_s; };
    report.facts.push_back({{"crowded_over_empty", "Time to search, crowded over empty", 2},
                            search_s(bands.front()) / search_s(last)});
    add_band(report, bands.front(), "crowded_");
  }
  add_band(report, last, "");
  return report;
}

}  // namespace multibeam::bench
