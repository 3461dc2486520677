#include "src/simulate/simulate.h"

#include <fmt/core.h>

#include <memory>
#include <optional>

#include "io/error.h"
#include "io/output_file.h"
#include "io/recordings/guppi_writer.h"
#include "io/recordings/native_writer.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"

namespace multibeam::cli {
namespace {

struct SimulateOptions {
  std::string scene, output;
  std::optional<std::uint64_t> seed;
  bool force = false;
};

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

ExitStatus run_simulate(const SimulateOptions& options) {
  const std::string extension =
      io::lower_case(std::filesystem::path{options.output}.extension().string());
  if (extension != ".h5" && extension != ".hdf5" && extension != ".raw") {
    throw io::InputError{options.output + ": end its name in .h5 for HDF5, or .raw for GUPPI RAW"};
  }
  simulate::Scene scene = simulate::read_scene(options.scene);
  scene.seed = options.seed.value_or(scene.seed);
  io::require_distinct(options.scene, options.output);
  if (!scene.background.empty()) io::require_distinct(scene.background, options.output);
  const auto recording = simulate::make_recording(scene);
  io::RecordingInfo info = recording->info();
  std::vector<std::string> unread;
  if (extension == ".raw") {
    const io::WrittenGuppi written = io::write_guppi(
        [&] { return simulate::make_recording(scene); }, options.output, options.force);
    info.samples = written.samples;
    info.warnings.insert(info.warnings.end(), written.warnings.begin(), written.warnings.end());
  } else {
    unread = io::convert_recording(*recording, options.output, options.force);
  }
  for (const std::string& warning : info.warnings) log::warning(warning);
  for (const std::string& warning : unread) log::warning(warning);
  const auto channels = static_cast<double>(info.center_frequency_hz.size());
  fmt::print("Wrote {}: {} in {}, {} of a band {} wide\n", io::printable(options.output),
             counted(scene.signals.size(), "signal"), counted(info.beams.size(), "beam"),
             io::duration_text(io::time_span_s(info)),
             io::frequency_text(channels * info.sample_rate_hz));
  return unread.empty() ? ExitStatus::done : ExitStatus::partly_searched;
}

}  // namespace

void add_simulate(Command& program) {
  const auto options = std::make_shared<SimulateOptions>();
  Command command = program.subcommand(
      "simulate", "Make a recording with known signals, in noise or on top of a real recording",
      "multibeam simulate data/demo/scene.toml -o demo.h5");
  command.required("scene", "SCENE.toml", options->scene, "The beams, the band and the signals");
  command.required("-o,--output", "OUT", options->output,
                   "The recording to write: .h5, or .raw for GUPPI RAW");
  command.option(
      "--seed", "N",
      [options](const std::string& text) {
        const std::int64_t seed = io::parse_integer(text);
        if (seed < 0) throw io::InputError{"a seed is a whole number from 0"};
        options->seed = seed;
      },
      "In place of the scene's seed");
  command.flag("--force", options->force, "Overwrite OUT");
  command.action([options] { return run_simulate(*options); });
}

}  // namespace multibeam::cli
