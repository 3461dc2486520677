#include <fmt/format.h>

#include "io/error.h"
#include "src/bench/benchmarks.h"
#include "src/cli/bench_output.h"
#include "src/cli/commands.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_options.h"
#include "src/run/resources.h"

namespace multibeam::cli {
namespace {

struct Options {
  std::string device = "auto";
  int threads = 1;
  int runs = 9;
  BenchOutput output;
  // Of those that search.
  std::string path;
  search::Request request;
  bench::SimulatedBand band;
};

using Run = std::function<bench::Report(bench::Probe&, Options&)>;

// The request then names exactly that device.
std::unique_ptr<bench::Probe> open_device(Options& options) {
  const auto gpus = run::choose_gpus({.resources = {.device = options.device}});
  if (gpus.size() > 1) throw io::InputError{"a benchmark runs on one device; use --device gpu:N"};
  options.request.resources = {
      .device = gpus.empty() ? "cpu" : fmt::format("gpu:{}", gpus.front().index),
      .threads = options.threads};
  return gpus.empty() ? bench::make_cpu_probe(options.threads)
                      : bench::make_gpu_probe(gpus.front().index);
}

// The command owns the options that it returns.
Options& add_options(Command& command, int usual_runs, const Run& run) {
  const auto options = std::make_shared<Options>();
  options->runs = usual_runs;
  command.option(
      "--device", "DEVICE", [options](const std::string& text) { options->device = text; },
      "auto (the default), cpu, gpu or gpu:N");
  command.option(
      "--runs", "N",
      [options](const std::string& text) { options->runs = parse_count(text, 1, 1000); },
      fmt::format("Timed runs after the warm-up (default {})", usual_runs));
  options->output.add_options(command);
  command.action([options, run] {
    options->request.inputs = {{options->path}};
    return options->output.show([&] { return run(*open_device(*options), *options); });
  });
  return *options;
}

void add_benchmark(Command& bench, const std::string& name, const std::string& description,
                   bench::Report (*run)(bench::Probe&, int)) {
  Command command =
      bench.subcommand(name, description, fmt::format("multibeam bench {0} --plot {0}.svg", name));
  add_options(command, 9,
              [run](bench::Probe& probe, Options& options) { return run(probe, options.runs); });
}

// `usual_input` says what is searched without --recording. With none, a recording must be named.
Options& add_search_options(Command& command, const std::string& usual_input, const Run& run) {
  Options& options = add_options(command, 5, run);
  options.threads = run::usable_cores();
  if (usual_input.empty()) {
    command.required("recording", "FILE", options.path, "What to search");
  } else {
    command.option(
        "--recording", "FILE", [&](const std::string& path) { options.path = path; },
        "What to search (default: " + usual_input + ")");
  }
  command.option(
      "--preset", "NAME", [&](const std::string& name) { options.request.preset = name; },
      "quick, full or deep (default: a work unit's own header, or else quick)");
  command.option(
      "--threads", "N",
      [&](const std::string& text) { options.threads = parse_count(text, 1, 4096); },
      "CPU threads (default: all cores)");
  add_recording_options(command, options.request.overrides);
  return options;
}

bench::Report run_wideband(bench::Probe& probe, Options& options) {
  constexpr int channels = 2;
  constexpr double duration_s = 107.3741824;
  search::Request& request = options.request;
  request.inputs[0].recording = options.path.empty()
                                    ? bench::green_bank_noise(channels, duration_s)
                                    : io::open_recording(options.path, request.overrides);
  return bench::wideband(probe, options.runs, request);
}

void add_search_benchmarks(Command& bench) {
  Command search =
      bench.subcommand("search", "A whole search beside its bare transforms and the unfused chain",
                       "multibeam bench search unit.sah --device cpu --threads 1 --runs 3");
  add_search_options(search, "", [](bench::Probe& probe, Options& options) {
    return bench::whole_search(probe, options.runs, options.request);
  });
  Command wideband = bench.subcommand(
      "wideband", "The search of a wide band beside the upload alone and the engine alone",
      "multibeam bench wideband --recording node.raw");
  add_search_options(wideband, "two Green Bank channels of noise, in a temporary file of 2.5 GB",
                     run_wideband);
  Command dedrift =
      bench.subcommand("dedrift", "A filterbank's search beside its reading and its upload alone",
                       "multibeam bench dedrift --recording node.h5");
  Options& given = add_search_options(
      dedrift, "a crowded band and an empty one, in memory, of a coarse channel for each thread",
      [](bench::Probe& probe, Options& options) {
        return bench::dedrift(probe, options.runs, options.request, options.band);
      });
  dedrift.option(
      "--seed", "N",
      [&](const std::string& text) { given.band.seed = parse_count(text, 0, 1 << 30); },
      "Of those bands (default 1)");
}

}  // namespace

void add_bench(Command& program) {
  using bench::Probe;
  Command command = program.subcommand("bench", "Measure speed and sensitivity",
                                       "multibeam bench pipeline --device cpu");
  add_benchmark(command, "pipeline", "FFT, power and sum/max at each length, fused and not",
                [](Probe& probe, int runs) { return bench::pipeline(probe, runs); });
  add_benchmark(command, "streams", "How well uploads to a GPU hide behind its work",
                [](Probe& probe, int runs) { return bench::streams(probe, runs); });
  add_benchmark(command, "stride", "Memory bandwidth against stride", bench::stride);
  add_benchmark(command, "reduce", "Sum/max beside the libraries', as a share of copy bandwidth",
                [](Probe& probe, int runs) {
                  // A GPU needs a larger array before the time to launch a kernel stops showing.
                  const bool on_gpu = probe.bus_width_bits().has_value();
                  return bench::reduce(probe, runs, std::size_t{1} << (on_gpu ? 28 : 26));
                });
  add_benchmark(command, "channelise", "Cutting a wide band into subbands",
                [](Probe& probe, int runs) {
                  return bench::channelise(probe, runs, std::min(run::usable_cores(), 8));
                });
  add_benchmark(command, "beamform", "Forming an array's beams, beside the upload of its antennas",
                bench::beamform);
  add_search_benchmarks(command);
  add_bench_recovery(command);
}

}  // namespace multibeam::cli
