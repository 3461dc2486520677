#include "src/survey/report.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"

namespace multibeam::cli {

void add_report(Command& program) {
  struct Arguments {
    std::string candidates, output;
    report::Request request;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command =
      program.subcommand("report", "Make one offline web page with a picture of each top candidate",
                         "multibeam report candidates.h5 -o report.html");
  command.required("candidates", "FILE|FOLDER", arguments->candidates,
                   "What `sift` wrote, as .h5 or .csv; or a survey");
  command.required("-o,--output", "FILE.html", arguments->output, "The page");
  command.option(
      "--top", "N",
      [arguments](const std::string& text) {
        const std::int64_t top = io::parse_integer(text);
        if (top < 0 || top > 1000) throw io::InputError{"give a number from 0 to 1000"};
        arguments->request.top = top;
      },
      "How many candidates get pictures (20)");
  command.option(
      "--recordings", "FOLDER",
      [arguments](const std::string& folder) {
        arguments->request.recording_folders.emplace_back(folder);
      },
      "Where the recordings are now, if they have moved since the search");
  command.flag("--force", arguments->request.overwrite, "Overwrite the output");
  command.action([arguments] {
    arguments->request.candidates = arguments->candidates;
    arguments->request.output = arguments->output;
    const report::Outcome outcome = survey::write_report(arguments->request);
    for (const std::string& warning : outcome.warnings) log::warning(warning);
    fmt::print("Wrote {}. Candidates listed: {}, with pictures: {}.\n",
               io::printable(arguments->output), outcome.listed, outcome.pictured);
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
