#include <fmt/core.h>

#include "io/error.h"
#include "src/beams/formed_beams.h"
#include "src/bench/benchmarks.h"
#include "src/bench/dedrift.h"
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
};

// Turns `options.device` into the name of exactly one device.
std::unique_ptr<bench::Probe> open_device(Options& options) {
  const auto gpus = run::choose_gpus({.resources = {.device = options.device}});
  if (gpus.size() > 1) throw io::InputError{"a benchmark runs on one device; use --device gpu:N"};
  options.device = gpus.empty() ? "cpu" : fmt::format("gpu:{}", gpus.front().index);
  return gpus.empty() ? bench::make_cpu_probe(options.threads)
                      : bench::make_gpu_probe(gpus.front().index);
}

void add_options(Command& command, Options& options) {
  command.option(
      "--device", "DEVICE", [&](const std::string& text) { options.device = text; },
      "auto (the default), cpu, gpu or gpu:N");
  command.option(
      "--runs", "N", [&](const std::string& text) { options.runs = parse_count(text, 1, 1000); },
      fmt::format("Timed runs after the warm-up (default {})", options.runs));
  options.output.add_options(command);
}

void add_benchmark(Command& bench, const std::string& name, const std::string& description,
                   bench::Report (*run)(bench::Probe&, int)) {
  const auto options = std::make_shared<Options>();
  Command command =
      bench.subcommand(name, description, fmt::format("multibeam bench {0} --plot {0}.svg", name));
  add_options(command, *options);
  command.action([options, run] {
    return options->output.show([&] { return run(*open_device(*options), options->runs); });
  });
}

struct SearchOptions : Options {
  std::string path;
  search::Request request;
};

std::shared_ptr<SearchOptions> add_search_options(Command& command) {
  auto options = std::make_shared<SearchOptions>();
  options->runs = 5;
  options->threads = run::usable_cores();
  command.option(
      "--preset", "NAME", [options](const std::string& name) { options->request.preset = name; },
      "quick, full or deep (default: a work unit's own header, or else quick)");
  command.option(
      "--threads", "N",
      [options](const std::string& text) { options->threads = parse_count(text, 1, 4096); },
      "CPU threads (default: all cores)");
  add_options(command, *options);
  add_recording_options(command, options->request.overrides);
  return options;
}

void add_wideband_benchmark(Command& bench) {
  constexpr int channels = 2;
  constexpr double duration_s = 107.3741824;
  Command command = bench.subcommand(
      "wideband", "The search of a wide band beside the upload alone and the engine alone",
      "multibeam bench wideband --recording node.raw");
  const auto options = add_search_options(command);
  command.option(
      "--recording", "FILE", [options](const std::string& path) { options->path = path; },
      "What to search (default: two Green Bank channels of noise, in a temporary file of 2.5 GB)");
  command.action([options] {
    return options->output.show([&] {
      const std::unique_ptr<bench::Probe> probe = open_device(*options);
      search::Request& request = options->request;
      request.inputs = {
          {options->path, options->path.empty()
                              ? bench::green_bank_noise(channels, duration_s)
                              : beams::open_recording(options->path, request.overrides)}};
      request.resources = {.device = options->device, .threads = options->threads};
      return bench::wideband(*probe, options->runs, request);
    });
  });
}

void add_dedrift_benchmark(Command& bench) {
  Command command =
      bench.subcommand("dedrift", "A filterbank's search beside its reading and its upload alone",
                       "multibeam bench dedrift --recording node.h5");
  const auto options = add_search_options(command);
  command.option(
      "--recording", "FILE", [options](const std::string& path) { options->path = path; },
      "What to search (default: a crowded band and an empty one, in memory, of a coarse channel "
      "for each thread)");
  const auto band = std::make_shared<bench::SimulatedBand>();
  command.option(
      "--seed", "N",
      [band](const std::string& text) { band->seed = parse_count(text, 0, 1 << 30); },
      "Of those bands (default 1)");
  command.action([options, band] {
    return options->output.show([&] {
      const std::unique_ptr<bench::Probe> probe = open_device(*options);
      search::Request& request = options->request;
      request.inputs = {{options->path}};
      request.resources = {.device = options->device, .threads = options->threads};
      return bench::dedrift(*probe, options->runs, request, *band);
    });
  });
}

void add_search_benchmark(Command& bench) {
  Command command =
      bench.subcommand("search", "A whole search beside its bare transforms and the unfused chain",
                       "multibeam bench search unit.sah --device cpu --threads 1 --runs 3");
  const auto options = add_search_options(command);
  command.required("recording", "FILE", options->path, "What to search");
  command.action([options] {
    return options->output.show([&] {
      const std::unique_ptr<bench::Probe> probe = open_device(*options);
      search::Request& request = options->request;
      request.inputs = {{.path = options->path}};
      request.resources = {.device = options->device, .threads = options->threads};
      return bench::whole_search(*probe, options->runs, request);
    });
  });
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
  add_search_benchmark(command);
  add_wideband_benchmark(command);
  add_dedrift_benchmark(command);
  add_bench_recovery(command);
}

}  // namespace multibeam::cli
