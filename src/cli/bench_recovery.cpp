#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "io/error.h"
#include "io/text.h"
#include "src/bench/recovery.h"
#include "src/cli/bench_output.h"
#include "src/cli/commands.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_options.h"
#include "src/cli/search_progress.h"
#include "src/cli/sift_options.h"

namespace multibeam::cli {
namespace {

struct RecoveryArguments {
  bench::RecoveryOptions options;
  std::vector<std::string> recordings;
  BenchOutput output;
};

double within(double value, double lowest, double highest) {
  if (value < lowest || value > highest) {
    throw io::InputError{fmt::format("{:g} is not from {:g} to {:g}", value, lowest, highest)};
  }
  return value;
}

std::vector<double> parse_list(const std::string& text) {
  std::vector<double> values;
  for (const std::string_view part : io::split(text, ',')) {
    values.push_back(within(io::parse_number(part), 0, 1e12));
  }
  std::ranges::sort(values);
  values.erase(std::unique(values.begin(), values.end()), values.end());
  return values;
}

void add_trial_options(Command& command, RecoveryArguments& arguments) {
  bench::RecoveryOptions& options = arguments.options;
  using Text = const std::string&;
  command.list("--recording", "FILE", arguments.recordings,
               "Inject into this recording's first beam and channel, this filterbank, or a "
               "cadence's ON scans");
  command.flag("--cadence", options.cadence,
               "Inject into the ON scans of six, and count the tones that survive sifting");
  command.flag("--filterbank", options.filterbank,
               "Inject into simulated power, one coarse channel of Green Bank's");
  add_calibration_options(command, options.calibration);
  command.option(
      "--cn0", "LIST", [&](Text text) { options.strengths_cn0_hz = parse_list(text); },
      "Strengths in Hz (0.3,0.5,0.8,1.1,1.5,2,3, or more for wide lines)");
  command.option(
      "--width", "HZ",
      [&](Text text) { options.width_hz = within(io::parse_frequency_hz(text), 0, 1e9); },
      "In a filterbank, inject lines this wide at half power");
  command.option(
      "--line-profile", "NAME",
      [&](Text text) { options.profile = simulate::line_profile_named(text); },
      "Of those lines: gaussian (the default), lorentzian or flat");
  command.option(
      "--drifts", "LIST", [&](Text text) { options.drifts_hz_s = parse_list(text); },
      "Drift rates in Hz/s, each tried with both signs (0,1,4,10; in a cadence 0.1,1,4)");
  command.option(
      "--trials", "N", [&](Text text) { options.trials = parse_count(text, 1, 100'000); },
      "Tones of each strength at each drift (50)");
  command.option(
      "--duration", "TIME",
      [&](Text text) { options.duration_s = within(io::parse_duration_s(text), 1e-6, 1e6); },
      "How long each tone lasts (107 s, or all of a filterbank)");
  command.option(
      "--polarizations", "N", [&](Text text) { options.polarizations = parse_count(text, 1, 2); },
      "Of the noise (1)");
  command.option(
      "--false-alarms", "X",
      [&](Text text) { options.most_false_alarms = within(io::parse_number(text), 0, 1e12); },
      "Count only candidates whose false_alarms is below this");
  command.option(
      "--seed", "N", [&](Text text) { options.seed = parse_count(text, 0, 1 << 30); },
      "Of the noise and the tones (1)");
}

}  // namespace

void add_bench_recovery(Command& bench) {
  const auto arguments = std::make_shared<RecoveryArguments>();
  Command command = bench.subcommand(
      "recovery", "The share of injected tones that a search recovers, by strength and drift",
      "multibeam bench recovery --cn0 0.8,1.1,1.5 --drifts 0,10 --plot recovery.svg");
  search::Request& request = arguments->options.request;
  add_trial_options(command, *arguments);
  add_settings_options(command, request);
  add_resource_options(command, request.resources);
  arguments->output.add_options(command);
  add_recording_options(command, request.overrides);
  command.action([arguments] {
    arguments->options.backgrounds.assign(arguments->recordings.begin(),
                                          arguments->recordings.end());
    return arguments->output.show([&] {
      ProgressDisplay display;
      return bench::recovery(arguments->options,
                             {.progress = [&](const search::Progress& now) { display.show(now); }});
    });
  });
}

}  // namespace multibeam::cli
