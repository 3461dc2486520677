#include "src/simulate/simulate.h"

#include <fmt/format.h>

#include <memory>
#include <optional>

#include "io/error.h"
#include "io/output_file.h"
#include "io/protected_files.h"
#include "io/recordings/guppi_writer.h"
#include "io/spectra/writer.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cutout/part.h"
#include "src/simulate/array.h"
#include "src/simulate/cadence.h"
#include "src/simulate/filterbank.h"

namespace multibeam::cli {
namespace {

namespace fs = std::filesystem;

struct SimulateOptions {
  std::string scene, output;
  std::optional<std::uint64_t> seed;
  bool force = false;
};

// scan.h5 becomes scan_1_on.h5, scan_2_off.h5 and so on.
fs::path name_of_scan(const fs::path& output, std::size_t index, std::size_t scans) {
  return output.parent_path() / fmt::format("{}_{:0{}}_{}{}", output.stem().string(), index + 1,
                                            std::to_string(scans).size(),
                                            index % 2 == 0 ? "on" : "off",
                                            output.extension().string());
}

std::string extension_of(const fs::path& path) { return io::lower_case(path.extension().string()); }

void require_fitting_name(const simulate::Scene& scene, const fs::path& output) {
  const std::string extension = extension_of(output);
  if (scene.power || extension == ".h5" || extension == ".hdf5" || extension == ".raw") return;
  throw io::InputError{output.string() + ": end its name in .h5 for HDF5, or .raw for GUPPI RAW" +
                       (extension == ".fil" ? ", or give the scene a [filterbank] table" : "")};
}

// False if a part of the background could not be read.
bool write_scan(const simulate::Scene& scene, const fs::path& output, bool overwrite) {
  io::RecordingInfo info = scene.info;
  std::vector<std::string> unread;
  if (scene.power) {
    unread = io::write_filterbank(*simulate::make_filterbank(scene), output, overwrite);
  } else if (extension_of(output) == ".raw") {
    const io::WrittenGuppi written =
        io::write_guppi([&] { return simulate::make_recording(scene); }, output, overwrite);
    info.samples = written.samples;
    info.warnings.insert(info.warnings.end(), written.warnings.begin(), written.warnings.end());
  } else {
    const cutout::Part all{
        source::open_source(simulate::make_recording(scene), {}, source::Retunes::kept)};
    std::ranges::copy(cutout::save(all, output, overwrite), std::back_inserter(unread));
  }
  for (const std::string& warning : info.warnings) log::warning(warning);
  for (const std::string& warning : unread) log::warning(warning);
  const auto channels = static_cast<double>(info.center_frequency_hz.size());
  fmt::print("Wrote {}: {} in {}, {} of a band {} wide\n", io::printable(output.string()),
             io::counted(scene.signals.size(), "signal"),
             scene.power ? io::counted(scene.power->info.rows, "row")
                         : io::counted(info.beams.size(), scene.array ? "antenna" : "beam"),
             io::duration_text(io::time_span_s(info)),
             io::frequency_text(channels * info.sample_rate_hz));
  return unread.empty();
}

ExitStatus run_simulate(const SimulateOptions& options) {
  simulate::Scene scene = simulate::read_scene(options.scene);
  scene.seed = options.seed.value_or(scene.seed);
  require_fitting_name(scene, options.output);
  const std::vector<simulate::Scene> scans = simulate::scans_of(scene);
  const io::ProtectedFiles read{{scene.background}};
  std::vector<fs::path> outputs;
  for (std::size_t index = 0; index < scans.size(); ++index) {
    const fs::path& output =
        outputs.emplace_back(scene.cadence ? name_of_scan(options.output, index, scans.size())
                                           : fs::path{options.output});
    // So that no cadence is left half old and half new.
    if (scene.cadence) const io::OutputFile writable{output, options.force};
  }
  const fs::path recipe = fs::path{options.output}.replace_extension(".bfr5");
  if (scene.array) const io::OutputFile writable{recipe, options.force};
  bool whole = true;
  for (std::size_t index = 0; index < scans.size(); ++index) {
    whole &= write_scan(scans[index], outputs[index], options.force);
  }
  if (scene.array) {
    io::write_beam_recipe(simulate::recipe_of(scene), recipe, options.force);
    fmt::print("Wrote {}: the recipe for {}\n", io::printable(recipe.string()),
               io::counted(std::ssize(scene.array->beams), "beam"));
  }
  return whole ? ExitStatus::done : ExitStatus::partly_searched;
}

}  // namespace

void add_simulate(Command& program) {
  const auto options = std::make_shared<SimulateOptions>();
  Command command = program.subcommand(
      "simulate", "Make a recording with known signals, in noise or on top of a real recording",
      "multibeam simulate data/demo/scene.toml -o demo.h5");
  command.required("scene", "SCENE.toml", options->scene, "The beams, the band and the signals");
  command.required("-o,--output", "OUT", options->output,
                   "The file to write: .h5, .raw for GUPPI RAW, or .fil for a filterbank");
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
