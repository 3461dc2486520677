#include "src/sift/sift.h"

#include <fmt/core.h>

#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/sift/top_candidates.h"

namespace multibeam::cli {

void add_sift(Command& program) {
  struct Arguments {
    std::vector<std::string> detections, off;
    std::string output;
    sift::Request request;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand(
      "sift", "Join detections into ranked candidates, and flag interference",
      "multibeam sift on1.h5 on2.h5 --off off1.h5 off2.h5 --mask known.csv -o candidates.h5");
  command.required("detections", "FILE", arguments->detections,
                   "Results of `search`: runs, scans or the shards of a run");
  command.required("-o,--output", "FILE", arguments->output, "Candidates, as .h5, .csv or .dat");
  command.list("--off", "FILE", arguments->off,
               "Results of scans that point away from the target; what is in them too is flagged");
  command.option(
      "--mask", "FILE.csv",
      [arguments](const std::string& path) { arguments->request.masks.emplace_back(path); },
      "Known interference, one range a row: 1420.1MHz,1420.2MHz");
  command.flag("--force", arguments->request.overwrite, "Overwrite the output");
  command.action([arguments] {
    sift::Request& request = arguments->request;
    request.detections.assign(arguments->detections.begin(), arguments->detections.end());
    request.off.assign(arguments->off.begin(), arguments->off.end());
    request.output = arguments->output;
    const sift::Outcome outcome = sift::sift_files(request);
    for (const std::string& warning : outcome.warnings) log::warning(warning);
    fmt::print(
        "Detections: {}. Candidates: {} ({} flagged, {} clean, {} of them with false_alarms under "
        "0.01).\n{}",
        outcome.detections, outcome.candidates, outcome.candidates - outcome.clean, outcome.clean,
        outcome.clean_and_significant, sift::candidate_table(outcome.top));
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
