#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/input_file.h"
#include "io/protected_files.h"
#include "io/results/candidates.h"
#include "io/results/results.h"
#include "io/spectra/writer.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_options.h"
#include "src/cutout/part.h"
#include "src/cutout/tables.h"
#include "src/cutout/voltage_power.h"
#include "src/run/sources.h"
#include "src/upgrade/results.h"

namespace multibeam::cli {
namespace {

namespace fs = std::filesystem;

struct ConvertOptions {
  std::vector<std::string> files;
  std::string output;
  bool force = false;
  io::RecordingOverrides overrides;
  std::optional<double> resolution_hz, integration_s;
  search::Selection part;

  [[nodiscard]] bool asks_for_power() const { return resolution_hz || integration_s; }
  [[nodiscard]] bool asks_for_part() const {
    return part.frequency_hz || part.time_s || !part.beams.empty();
  }
};

double positive(double value) {
  if (value > 0) return value;
  throw io::InputError{"it must be above 0"};
}

cutout::CutRequest cut_request(const search::Selection& part) {
  cutout::CutRequest request;
  if (part.frequency_hz) request.frequency_hz = {part.frequency_hz->low, part.frequency_hz->high};
  if (part.time_s) request.time_s = {part.time_s->low, part.time_s->high};
  return request;
}

std::unique_ptr<io::Filterbank> power_in(const fs::path& input, const ConvertOptions& options) {
  if (!options.asks_for_power()) {
    if (!options.part.beams.empty()) io::refuse_file(input, "has one beam; leave out --beams");
    return io::open_filterbank(input, options.overrides);
  }
  std::shared_ptr<io::Recording> recording =
      cutout::as_recording(source::open_source(input, options.overrides));
  if (!options.resolution_hz)
    io::refuse_file(input, "to make a filterbank of it, give --resolution");
  const std::vector<int> beams = search::selected_beams(options.part, recording->info().beams);
  if (beams.size() > 1) {
    io::refuse_file(input, fmt::format("a filterbank holds one beam; choose it with --beams, by "
                                       "its name or its number from 0 to {}",
                                       recording->info().beams.size() - 1));
  }
  return cutout::power_of(std::move(recording),
                          {*options.resolution_hz, options.integration_s.value_or(0), beams[0]});
}

ExitStatus convert_to_filterbank(const fs::path& input, const fs::path& output,
                                 const ConvertOptions& options) {
  const std::unique_ptr<io::Filterbank> whole = power_in(input, options);
  const std::unique_ptr<io::Filterbank> power = cutout::cut(*whole, cut_request(options.part));
  const io::FilterbankInfo& info = power->info();
  const std::vector<std::string> damage = io::write_filterbank(*power, output, options.force);
  log_warnings({.path = input, .warnings = info.warnings});
  for (const std::string& cause : damage) log::warning(cause + " (its power was stored as NaN)");
  fmt::print("Wrote {}: {} rows of {}, {} channels of {}\n", io::printable(output.string()),
             info.rows, io::duration_text(info.row_s), info.channels,
             io::frequency_text(std::abs(info.channel_step_hz)));
  return damage.empty() ? ExitStatus::done : ExitStatus::partly_searched;
}

ExitStatus convert_recording(const fs::path& input, const fs::path& output,
                             const ConvertOptions& options) {
  const source::SourcePointer whole = source::open_source(input, options.overrides);
  cutout::CutRequest request = cut_request(options.part);
  if (!options.part.beams.empty())
    request.beams = search::selected_beams(options.part, whole->info.beams);
  const cutout::Part part{whole, request};
  const io::RecordingInfo& info = part.info();
  const std::string extension = io::lower_case(output.extension().string());
  if (extension != ".h5" && extension != ".hdf5") {
    io::refuse_file(output,
                    "a recording is converted to HDF5; give the output the extension .h5, or make "
                    "a filterbank with --resolution");
  }
  const std::set<std::string> damage = cutout::save(part, output, options.force);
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
  io::ProtectedFiles read;
  for (const fs::path& input : inputs) read.add(input, options.overrides);
  io::ProtectedFiles::require_apart(output);

  if (io::is_result(inputs.front())) {
    if (options.asks_for_power()) {
      io::refuse_file(inputs.front(),
                      "is a result, and only voltages can be made into a filterbank");
    }
    if (options.asks_for_part()) {
      io::refuse_file(inputs.front(), "is a result, and only a recording can be cut");
    }
    std::vector<std::string> warnings;
    const auto reader = upgrade::open_results(inputs, warnings);
    io::copy_table(*reader, *cutout::create_table(
                                output, io::layout_named(reader->facts().name), reader->record(),
                                options.force,
                                {.folders = {inputs.front().parent_path()}, .warn = log::warning}));
    for (const std::string& warning : warnings) log::warning(warning);
    fmt::print("Wrote {}\n", io::printable(output.string()));
    return ExitStatus::done;
  }
  if (inputs.size() > 1) inputs = io::list_recordings(inputs, options.overrides);
  if (inputs.size() > 1) {
    io::inspect_recording(inputs.front(), options.overrides);  // it may simply be missing
    io::refuse_file(inputs[1], "is a second input; convert recordings one at a time");
  }
  if (options.asks_for_power() || io::is_filterbank(inputs.front())) {
    return convert_to_filterbank(inputs.front(), output, options);
  }
  return convert_recording(inputs.front(), output, options);
}

}  // namespace

void add_convert(Command& program) {
  const auto options = std::make_shared<ConvertOptions>();
  Command command = program.subcommand(
      "convert",
      "Turns a recording into native HDF5 or a filterbank, or detections into another format",
      "multibeam convert capture.sigmf-meta capture.h5\n  multibeam convert part0.h5 part1.h5 "
      "all.csv");
  command.required("files", "IN... OUT", options->files,
                   "A recording or any number of results, and then the file to write");
  command.option(
      "-o,--output", "OUT", [options](const std::string& path) { options->output = path; },
      "The file to write, if it is not given last");
  using Text = const std::string&;
  command.option(
      "--resolution", "HZ",
      [options](Text text) { options->resolution_hz = positive(io::parse_frequency_hz(text)); },
      "Make a filterbank, .fil or .h5, whose channels are about this wide");
  command.option(
      "--integration", "TIME",
      [options](Text text) { options->integration_s = positive(io::parse_duration_s(text)); },
      "About how long each of its rows lasts (one spectrum)");
  add_part_options(command, options->part);
  command.flag("--force", options->force, "Replace OUT if it exists");
  add_recording_options(command, options->overrides);
  command.action([options] { return convert(*options); });
}

}  // namespace multibeam::cli
