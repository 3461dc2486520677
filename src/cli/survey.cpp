#include "src/survey/survey.h"

#include <fmt/format.h>

#include "io/results/candidates.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_mpi.h"
#include "src/cli/search_options.h"
#include "src/cli/search_progress.h"
#include "src/cli/search_signals.h"
#include "src/cli/sift_options.h"
#include "src/run/resources.h"
#include "src/survey/index.h"

namespace multibeam::cli {
namespace {

struct SurveyArguments {
  survey::Request request;
  std::vector<std::string> paths;
  std::string folder;
  bool dry_run = false;
};

std::string line_on(const survey::Plan::Entry& entry) {
  const survey::Observation& observation = entry.observation;
  const survey::Scan& first = observation.on.front();
  const io::RecordingInfo& info = first.input.info;
  return io::printable(fmt::format(
      "{}  {}  {}  {:.6f} to {:.6f} MHz  {} ON, {} OFF, from {}{}", entry.key,
      info.start_time ? io::iso_text(std::chrono::round<std::chrono::seconds>(*info.start_time))
                      : "undated",
      io::source_name_of(first.input), first.low_hz() / 1e6, first.high_hz() / 1e6,
      observation.on.size(), observation.off.size(), first.path.filename().string(),
      observation.fault.empty() ? "" : ": " + observation.fault));
}

void print_plan(const survey::Plan& plan, bool in_full) {
  for (const std::string& line : plan.unreadable) fmt::print("Not read: {}\n", io::printable(line));
  for (const std::string& line : plan.repeats) fmt::print("Left out: {}\n", io::printable(line));
  for (const survey::Plan::Entry& entry : plan.entries) {
    if (in_full) {
      fmt::print("{} {}\n", entry.is_new ? "New: " : "Done:", line_on(entry));
    } else if (entry.is_new && !entry.observation.fault.empty()) {
      fmt::print("Incomplete: {}\n", line_on(entry));
    }
  }
}

ExitStatus add_to_survey(const survey::Store& store, const survey::Plan& plan) {
  survey::Outcome outcome;
  {
    StopSignals signals{"stopped; run the same command to carry on", false};
    ProgressDisplay display;
    const auto progress = [&](const search::Progress& now) {
      signals.throw_if_raised();
      display.show(now);
    };
    try {
      outcome = survey::carry_out(store, plan, {.warning = log::warning, .progress = progress});
    } catch (const StopSignals::Raised&) {
      display.clear();
      return signals.announce();
    }
    display.clear();
    fmt::print("Added {} of {}.\n", outcome.added,
               io::counted(std::ssize(plan.entries), "observation"));
    // SQLite's locks are unsafe on a cluster's file systems, so shards leave the index alone.
    if (plan.options.search.shard.count == 1) {
      const survey::Value count =
          survey::open_index(store).rows("SELECT count(*) FROM shortlist")[0][0];
      fmt::print("On the shortlist: {}.\n", survey::text_of(count));
    }
  }
  return outcome.damaged ? ExitStatus::partly_searched : ExitStatus::done;
}

ExitStatus run_survey(SurveyArguments& arguments) {
  survey::Request& request = arguments.request;
  if (!arguments.dry_run) hold_stop_signals();
  const std::unique_ptr<MpiRanks> ranks = join_mpi_job();
  search::Request& search = request.options.search;
  if (ranks) {
    search.shard = {search.shard.index + search.shard.count * ranks->rank(),
                    search.shard.count * ranks->count()};
    search.resources = run::share_of_rank(search.resources, *ranks);
  }
  search.command = command_as_typed();
  request.paths.assign(arguments.paths.begin(), arguments.paths.end());
  request.options.has_mask = !request.masks.empty();
  const survey::Store store{arguments.folder, true};
  const survey::Plan plan = [&] {
    std::optional<StopSignals> signals;
    if (!arguments.dry_run) signals.emplace("", false);
    return survey::plan_survey(store, request);
  }();
  print_plan(plan, arguments.dry_run);
  ExitStatus status = ExitStatus::done;
  if (arguments.dry_run) {
    fmt::print("Searching what is new will take about {}.\n",
               io::duration_text(survey::forecast_seconds(store, plan)));
  } else {
    status = add_to_survey(store, plan);
  }
  if (ranks && (status == ExitStatus::done || status == ExitStatus::partly_searched))
    ranks->leave();
  return status;
}

}  // namespace

void add_survey(Command& program) {
  const auto arguments = std::make_shared<SurveyArguments>();
  search::Request& search = arguments->request.options.search;
  Command command = program.subcommand(
      "survey", "Group recordings into observations, and search and sift the new ones",
      "multibeam survey night1 --max-drift 4 -o survey");
  command.required("recordings", "PATH", arguments->paths, "Files, or folders of them");
  command.required("-o,--output", "FOLDER", arguments->folder, "The survey, which may be new");
  add_settings_options(command, search);
  add_cadence_option(command, search);
  add_part_options(command, search.selection);
  add_recording_options(command, search.overrides);
  add_judging_options(command, arguments->request.options.calibrations, arguments->request.masks);
  add_shard_option(command, search.shard);
  add_resource_options(command, search.resources);
  command.flag("--dry-run", arguments->dry_run, "Only list the observations, and the time to come");
  command.action([arguments] { return run_survey(*arguments); });
}

}  // namespace multibeam::cli
