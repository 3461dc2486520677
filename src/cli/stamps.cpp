#include "src/cutout/stamps.h"

#include <fmt/format.h>

#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/search_options.h"

namespace multibeam::cli {

void add_stamps(Command& program) {
  struct Arguments {
    std::string candidates, output;
    cutout::StampsRequest request;
  };
  const auto arguments = std::make_shared<Arguments>();
  cutout::StampsRequest& request = arguments->request;
  Command command = program.subcommand("stamps", "Save a small recording around each top candidate",
                                       "multibeam stamps candidates.h5 -o stamps");
  command.required("candidates", "FILE", arguments->candidates,
                   "What `sift` wrote, as .h5 or .csv");
  command.required("-o,--output", "OUT", arguments->output,
                   "A folder for the stamps, or a .stamps file for seticore's tools");
  command.option(
      "--top", "N", [&](const std::string& text) { request.top = parse_count(text); },
      "How many candidates get one (20)");
  command.option(
      "--recordings", "FOLDER",
      [&](const std::string& folder) { request.recording_folders.emplace_back(folder); },
      "Where the recordings are now, if they have moved since the search");
  command.flag("--force", request.overwrite, "Overwrite stamps that are there");
  command.action([arguments] {
    arguments->request.candidates = arguments->candidates;
    arguments->request.output = arguments->output;
    const cutout::StampsOutcome outcome = cutout::write_stamps(arguments->request);
    for (const std::string& warning : outcome.warnings) log::warning(warning);
    fmt::print("Stamps written to {}: {}\n", io::printable(arguments->output), outcome.written);
    return outcome.warnings.empty() ? ExitStatus::done : ExitStatus::partly_searched;
  });
}

}  // namespace multibeam::cli
