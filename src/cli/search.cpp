#include "src/search/search.h"

#include <fmt/format.h>

#include "io/error.h"
#include "io/output_file.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_mpi.h"
#include "src/cli/search_options.h"
#include "src/cli/search_progress.h"
#include "src/cli/search_signals.h"
#include "src/cli/search_text.h"
#include "src/run/destination.h"
#include "src/search/pipe_search.h"
#include "src/sift/top_candidates.h"

namespace multibeam::cli {
namespace {

constexpr std::size_t candidates_shown = 5;

struct SearchArguments {
  search::Request request;
  std::vector<std::string> inputs;
  std::string profile_json;
  bool profile = false;
  bool dry_run = false;
};

search::Request request_of(const SearchArguments& arguments) {
  search::Request request = arguments.request;
  if (request.output.empty() && !arguments.dry_run) {
    throw io::InputError{"name the output, such as -o detections.csv"};
  }
  for (const std::string& path : arguments.inputs) request.inputs.push_back({path});
  request.resources.profile = arguments.profile || !arguments.profile_json.empty();
  request.command = command_as_typed();
  return request;
}

void report(const SearchArguments& arguments, const search::Outcome& outcome,
            const sift::TopCandidates& candidates) {
  const std::string output = io::printable(arguments.request.output.string());
  if (outcome.already_done) {
    fmt::print("{} is already complete\n", output);
    return;
  }
  warn_of_omissions(outcome.record);
  fmt::print("{}{}", summary_text(outcome, output),
             sift::candidate_table(candidates.top(outcome.record, candidates_shown)));
}

// A reader that has gone must not end the night's search, so a failure waits for the exit status.
void print_signals(std::span<const io::Candidate> signals) {
  for (const io::Candidate& signal : signals) std::fputs(sift::signal_line(signal).c_str(), stdout);
  std::fflush(stdout);
}

// A failure of the disk or a device leaves the journal, so its message says how to go on.
search::Outcome run_resumably(const search::Request& request, const search::Observer& observer) {
  try {
    return search::run(request, observer, print_signals);
  } catch (const io::InputError&) {
    throw;
  } catch (const std::runtime_error& error) {
    if (!std::filesystem::exists(run::journal_path(request))) throw;
    throw io::MachineError{std::string{error.what()} + "; then add --resume to carry on"};
  }
}

ExitStatus search_and_report(const SearchArguments& arguments, const search::Request& request) {
  const auto launched = std::chrono::steady_clock::now();
  const bool leads = request.ranks == nullptr || request.ranks->rank() == 0;
  std::optional<io::OutputFile> profile_file;
  // A finished run has written its profile, which resuming it leaves alone.
  const bool profiled = request.resume && !request.overwrite &&
                        std::filesystem::exists(arguments.profile_json) && exists(request.output) &&
                        !exists(run::journal_path(request));
  if (leads && !arguments.profile_json.empty() && !profiled) {
    profile_file.emplace(arguments.profile_json, request.overwrite);
  }
  sift::TopCandidates candidates;
  search::Outcome outcome;
  {
    // A signal only ends a pipe, whose search then finishes.
    const bool live = search::reads_a_pipe(request);
    StopSignals signals{
        leads && !live ? "stopped; to carry on, run: " + resume_command(request.resume) : "", live};
    ProgressDisplay display;
    const auto progress = [&](const search::Progress& now) {
      if (live) return;
      signals.throw_if_raised();
      display.show(now);
    };
    try {
      outcome = run_resumably(
          request, {log::info, log::warning, progress, [&](auto rows) { candidates.add(rows); },
                    [&] { return signals.is_raised(); },
                    [](auto rows) {
                      log::info("a block gave " + io::counted(std::ssize(rows), "detection"));
                    }});
    } catch (const StopSignals::Raised&) {
      display.clear();
      return signals.announce();
    }
  }
  if (!leads) return ExitStatus::done;
  report(arguments, outcome, candidates);
  const std::chrono::duration<double> wall = std::chrono::steady_clock::now() - launched;
  if (arguments.profile) fmt::print("{}", profile_text(outcome, wall.count()));
  if (profile_file) {
    profile_file->write(profile_json(outcome, wall.count()));
    profile_file->commit();
  }
  return outcome.damaged ? ExitStatus::partly_searched : ExitStatus::done;
}

ExitStatus run_search(const SearchArguments& arguments) {
  search::Request request = request_of(arguments);
  if (!arguments.dry_run) hold_stop_signals();
  const std::unique_ptr<MpiRanks> ranks = join_mpi_job();
  request.ranks = ranks.get();
  ExitStatus status = ExitStatus::done;
  if (!arguments.dry_run) {
    status = search_and_report(arguments, request);
  } else if (!ranks || ranks->rank() == 0) {
    fmt::print("{}", forecast_text(search::forecast(request, {.warning = log::warning})));
  }
  if (ranks && (status == ExitStatus::done || status == ExitStatus::partly_searched))
    ranks->leave();
  return status;
}

}  // namespace

void add_search(Command& program) {
  const auto arguments = std::make_shared<SearchArguments>();
  search::Request& request = arguments->request;
  Command command = program.subcommand("search", "Search recordings and write the detections",
                                       "multibeam search capture.sigmf-meta -o detections.csv");
  command.required(
      "recordings", "RECORDING", arguments->inputs,
      "Files, or folders of them; or - or a named pipe, for bare samples as they arrive");
  command.option(
      "-o,--output", "OUT", [&](const std::string& path) { request.output = path; },
      "A .h5, .csv, .dat, .hits or .sah file, or a folder for one result of each recording");
  command.option(
      "--format", "NAME", [&](const std::string& name) { request.format = name; },
      "Of a folder's results: h5, csv, dat, hits or sah (h5, or sah for work units)");
  add_settings_options(command, request);
  add_cadence_option(command, request);
  add_selection_options(command, request);
  add_recording_options(command, request.overrides);
  add_resource_options(command, request.resources);
  command.option(
      "--keep", "FOLDER", [&](const std::string& path) { request.keep = path; },
      "Save a cut-out of each significant detection there");
  command.flag("--dry-run", arguments->dry_run,
               "Only print the blocks, memory, sensitivity and time");
  command.flag("--resume", request.resume, "Carry on where an interrupted run stopped");
  command.flag("--force", request.overwrite, "Replace outputs that exist");
  command.flag("--profile", arguments->profile, "Print the time that each stage took");
  command.option(
      "--profile-json", "FILE",
      [&path = arguments->profile_json](const std::string& text) { path = text; },
      "Write the same as JSON");
  command.action([arguments] { return run_search(*arguments); });
}

}  // namespace multibeam::cli
