#include <fmt/core.h>

#include "io/input_file.h"
#include "io/recordings/native_writer.h"
#include "io/results/results.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/recording_options.h"

namespace multibeam::cli {
namespace {

namespace fs = std::filesystem;

struct ConvertOptions {
  std::vector<std::string> files;
  std::string output;
  bool force = false;
  io::RecordingOverrides overrides;
};

ExitStatus convert_recording(const fs::path& input, const fs::path& output,
                             const ConvertOptions& options) {
  const auto recording = io::open_recording(input, options.overrides);
  const io::RecordingInfo& info = recording->info();
  const std::string extension = io::lower_case(output.extension().string());
  if (extension != ".h5" && extension != ".hdf5") {
    io::refuse_file(output, "a recording is converted to HDF5; give the output the extension .h5");
  }
  const std::vector<std::string> damage = io::convert_recording(*recording, output, options.force);
  log_warnings(info);
  for (const std::string& cause : damage) log::warning(cause + " (its samples were stored as NaN)");
  fmt::print("Wrote {}: {} samples of each stream, {}\n", io::printable(output.string()),
             info.samples, io::duration_text(io::time_span_s(info)));
  return damage.empty() ? ExitStatus::done : ExitStatus::partly_searched;
}

ExitStatus convert(const ConvertOptions& options) {
  std::vector<fs::path> inputs(options.files.begin(), options.files.end());
  if (options.output.empty() && inputs.size() < 2) {
    io::refuse_file(inputs.front(), "name the file to write after it: multibeam convert IN OUT");
  }
  const fs::path output = options.output.empty() ? inputs.back() : fs::path{options.output};
  if (options.output.empty()) inputs.pop_back();
  for (const fs::path& input : inputs) io::require_distinct(input, output);

  if (io::is_result(inputs.front())) {
    for (const std::string& warning : io::convert_results(inputs, output, options.force))
      log::warning(warning);
    fmt::print("Wrote {}\n", io::printable(output.string()));
    return ExitStatus::done;
  }
  if (inputs.size() > 1) inputs = io::list_recordings(inputs, options.overrides);
  if (inputs.size() > 1) {
    io::inspect_recording(inputs.front(), options.overrides);  // it may simply be missing
    io::refuse_file(inputs[1], "is a second input; convert recordings one at a time");
  }
  return convert_recording(inputs.front(), output, options);
}

}  // namespace

void add_convert(Command& program) {
  const auto options = std::make_shared<ConvertOptions>();
  Command command = program.subcommand(
      "convert", "Turns a recording into native HDF5, or detections into another format",
      "multibeam convert capture.sigmf-meta capture.h5\n  multibeam convert part0.h5 part1.h5 "
      "all.csv");
  command.required("files", "IN... OUT", options->files,
                   "A recording or any number of results, and then the file to write");
  command.option(
      "-o,--output", "OUT", [options](const std::string& path) { options->output = path; },
      "The file to write, if it is not given last");
  command.flag("--force", options->force, "Replace OUT if it exists");
  add_recording_options(command, options->overrides);
  command.action([options] { return convert(*options); });
}

}  // namespace multibeam::cli
