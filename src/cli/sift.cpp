#include "src/sift/sift.h"

#include <fmt/format.h>

#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/sift_options.h"
#include "src/sift/top_candidates.h"

namespace multibeam::cli {

void add_sift(Command& program) {
  struct Arguments {
    std::vector<std::string> detections, off;
    std::string output, target;
    bool cadence = false;
    sift::Request request;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand(
      "sift", "Join detections into ranked candidates, and flag interference",
      "multibeam sift found/*.h5 --cadence --mask known.csv --sefd 10 -o candidates.h5");
  command.required("detections", "FILE", arguments->detections,
                   "Results of `search`: runs, scans or the shards of a run. Or another program's "
                   ".dat or .hits");
  command.required("-o,--output", "FILE", arguments->output,
                   "Candidates, as .h5, .csv, .dat or .hits");
  command.list("--off", "FILE", arguments->off,
               "Results of scans that point away from the target; what is in them too is flagged");
  command.flag("--cadence", arguments->cadence, "The inputs are one sequence of ON and OFF scans");
  using Text = const std::string&;
  command.option(
      "--on", "NAME", [arguments](Text name) { arguments->target = name; },
      "The cadence's target, where its scans leave that in doubt");
  sift::Options& options = arguments->request.options;
  command.option(
      "--recordings", "FOLDER", [&](Text path) { options.recording_folders.emplace_back(path); },
      "Where the recordings are now, for a second look at the candidates");
  command.option(
      "--site", "NAME|LAT,LON,HEIGHT_M", [&](Text site) { options.site = io::parse_site(site); },
      "Where the telescope is, for barycentric frequencies");
  add_judging_options(command, options.calibrations, arguments->request.masks);
  command.flag("--force", arguments->request.overwrite, "Overwrite the output");
  command.action([arguments] {
    sift::Request& request = arguments->request;
    request.detections.assign(arguments->detections.begin(), arguments->detections.end());
    request.off.assign(arguments->off.begin(), arguments->off.end());
    request.output = arguments->output;
    if (arguments->cadence || !arguments->target.empty()) request.cadence = {arguments->target};
    const sift::Outcome outcome = sift::sift_files(request);
    for (const std::string& warning : outcome.warnings) log::warning(warning);
    fmt::print("{}", outcome.scans);
    fmt::print(
        "Detections: {}. Candidates: {} ({} flagged, {} clean, {} of them with false_alarms under "
        "0.01).\n{}",
        outcome.detections, outcome.candidates, outcome.candidates - outcome.clean, outcome.clean,
        outcome.clean_and_significant, sift::candidate_table(outcome.top));
    if (request.options.calibrations.sefd_jy.is_given() && !outcome.limit.empty()) {
      fmt::print("{}\n", outcome.limit);
    }
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
