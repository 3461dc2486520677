#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/recordings/description.h"
#include "io/results/results.h"
#include "io/results/summary.h"
#include "io/spectra/description.h"
#include "src/cli/commands.h"
#include "src/cli/recording_options.h"
#include "src/cli/spelling.h"
#include "src/cutout/part.h"

namespace multibeam::cli {
namespace {

struct InfoOptions {
  std::string file;
  bool json = false;
  io::RecordingOverrides overrides;
};

std::string describe_recording(const InfoOptions& options) {
  constexpr std::int64_t samples_shown = 4;
  const auto recording = cutout::as_recording(
      source::open_source(io::inspect_recording(options.file, options.overrides), options.overrides,
                          source::Retunes::kept));
  io::RecordingInfo info = recording->info();
  if (info.samples == 0)
    info.warnings.emplace_back("it has no usable samples, so it cannot be searched");
  std::vector<io::Sample> first_samples(std::min(info.samples, samples_shown));
  try {
    recording->read({}, 0, first_samples);
  } catch (const io::InputError& error) {
    first_samples.clear();
    info.warnings.push_back(fmt::format("its first samples cannot be read: {}", error.what()));
  }
  log_warnings(info);
  std::ranges::transform(info.warnings, info.warnings.begin(), in_flags);
  return (options.json ? io::recording_json : io::describe_recording)(info, first_samples);
}

std::string describe_filterbank(const InfoOptions& options) {
  constexpr std::int64_t pixels_shown = 4;
  const auto filterbank = io::open_filterbank(options.file, options.overrides);
  io::FilterbankInfo info = filterbank->info();
  std::vector<float> first_power;
  try {
    first_power = filterbank->read({.channels = std::min(info.channels, pixels_shown), .rows = 1});
  } catch (const io::InputError& error) {
    info.warnings.push_back(fmt::format("its first row cannot be read: {}", error.what()));
  }
  log_warnings({.path = info.path, .warnings = info.warnings});
  std::ranges::transform(info.warnings, info.warnings.begin(), in_flags);
  return (options.json ? io::filterbank_json : io::describe_filterbank)(info, first_power);
}

std::string describe(const InfoOptions& options) {
  if (io::is_filterbank(options.file)) return describe_filterbank(options);
  if (!io::is_result(options.file)) return describe_recording(options);
  return options.json ? io::result_json(options.file) : io::describe_result(options.file);
}

ExitStatus show_info(const InfoOptions& options) {
  const std::string text = describe(options);
  fmt::print("{}{}", options.json ? text : in_flags(text), text.ends_with('\n') ? "" : "\n");
  return ExitStatus::done;
}

}  // namespace

void add_info(Command& program) {
  const auto options = std::make_shared<InfoOptions>();
  Command command = program.subcommand("info", "Says what a recording or a result holds",
                                       "multibeam info capture.wav");
  command.required("file", "FILE", options->file,
                   "A recording, a filterbank, detections or candidates");
  command.flag("--json", options->json, "Print JSON, for scripts");
  add_recording_options(command, options->overrides);
  command.action([options] { return show_info(*options); });
}

}  // namespace multibeam::cli
