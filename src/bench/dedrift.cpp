#include "src/bench/dedrift.h"

#include <tbb/parallel_for.h>
#include <tbb/task_arena.h>

#include "src/bench/benchmarks.h"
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

// Green Bank's finest product, held in `power`.
std::unique_ptr<io::Filterbank> simulated_noise(int coarse_channels, int threads,
                                                std::vector<float>& power) {
  const auto noise = simulate::make_filterbank(simulate::parse_scene(
      "[filterbank]\ncoarse_channels = " + std::to_string(coarse_channels), "noise"));
  const io::FilterbankInfo& info = noise->info();
  power.resize(info.rows * info.channels);
  for_each_piece(info, threads, [&](const io::Slab& slab) {
    const std::int64_t first = slab.first_row * info.channels + slab.first_channel;
    noise->read(slab, std::span{power}.subspan(first), info.channels);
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

}  // namespace

Report dedrift(Probe& probe, int runs, run::Request request) {
  const std::filesystem::path& path = request.inputs.at(0).path;
  const int threads = request.resources.threads;
  std::vector<float> power;
  const std::shared_ptr<const io::Filterbank> filterbank =
      path.empty() ? simulated_noise(std::min(threads, 16), threads, power)
                   : io::open_filterbank(path, request.overrides);
  const io::FilterbankInfo& info = filterbank->info();
  const double pixels = static_cast<double>(info.rows) * static_cast<double>(info.channels);

  // A file is opened anew for each run, so that none knows where its compressed blocks start.
  if (path.empty()) request.inputs[0].filterbank = filterbank;
  run::Outcome outcome;
  const auto time_search = [&] {
    return measure(runs, [&] {
      return (outcome = run::run_search(spectra::open_search, request, {})).search_s;
    });
  };
  std::vector<std::pair<std::string, Timing>> timings{
      {"whole search", time_search()}, {"reading alone", time_reading(*filterbank, threads, runs)}};
  constexpr std::size_t upload_bytes = 256 << 20;
  if (std::optional<Timing> upload = probe.upload(upload_bytes, runs)) {
    upload->median_s *= pixels * sizeof(float) / upload_bytes;
    timings.emplace_back("upload alone", *upload);
    request.resources.device = "cpu";
    timings.emplace_back("search on the CPU", time_search());
  }

  Report report = start_report(
      "dedrift",
      "The de-drift search of " + (path.empty() ? "noise in memory" : path.filename().string()),
      probe, runs);
  report.columns = {{"work", "work"},
                    {"seconds", "seconds", 3},
                    {"spread_percent", "spread\n%", 1},
                    {"mpixels_s", "M pixels/s"}};
  Plot plot{.y_label = "seconds", .series = {{.name = "time", .joined = false}}};
  for (const auto& [name, timing] : timings) {
    report.rows.push_back(
        {name, timing.median_s, timing.spread * 100, pixels / timing.median_s / 1e6});
    plot.series.front().points.emplace_back(plot.x_names.size(), timing.median_s);
    plot.x_names.push_back(name);
  }
  report.facts = {{{"rows", "Rows"}, static_cast<double>(info.rows)},
                  {{"channels", "Channels"}, static_cast<double>(info.channels)},
                  {{"threads", "Host threads"}, static_cast<double>(threads)},
                  {{"detections", "Detections"}, static_cast<double>(outcome.detections)}};
  report.plots = {plot};
  return report;
}

}  // namespace multibeam::bench
