#include "src/survey/survey.h"

#include <fmt/format.h>

#include <algorithm>

#include "io/error.h"
#include "io/input_file.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/log.h"
#include "src/cli/recording_options.h"
#include "src/cli/search_mpi.h"
#include "src/cli/search_options.h"
#include "src/cli/search_progress.h"
#include "src/cli/search_signals.h"
#include "src/cli/sift_options.h"
#include "src/survey/index.h"

namespace multibeam::cli {
namespace {

struct SurveyArguments {
  survey::Request request;
  std::vector<std::string> paths;
  std::string folder;
  Command::Record search_options, sift_options;
  bool dry_run = false;
};

// A file counts by its place and by what it holds, which follows in an entry of its own.
constexpr std::string_view content_entry = "content";

bool names_a_file(const std::string& option) {
  return option == "--settings" || option == "--mask" || option == "--beam-recipe";
}

survey::OptionList with_contents(const survey::OptionList& given) {
  survey::OptionList options;
  for (const auto& [name, value] : given) {
    if (name == content_entry) continue;
    options.emplace_back(name,
                         names_a_file(name) ? std::filesystem::absolute(value).string() : value);
    if (names_a_file(name)) {
      options.emplace_back(content_entry,
                           survey::digest_of(io::read_whole_file(value, std::size_t{1} << 30)));
    }
  }
  return options;
}

std::string text_of(const survey::OptionList& options) {
  std::string text;
  for (const auto& [name, value] : options) {
    if (name != content_entry) text += " " + name + (value.empty() ? "" : " " + value);
  }
  return text.empty() ? "the defaults" : io::printable(text.substr(1));
}

// Those that were given, or else those that the survey has kept.
survey::OptionList options_in_force(Command::Record& record, const survey::OptionList& kept) {
  if (!record.given.empty()) return with_contents(record.given);
  for (const auto& [name, value] : kept) {
    const auto handler = record.handlers.find(name);
    if (handler != record.handlers.end()) {
      handler->second(value);
    } else if (name != content_entry) {
      throw io::InputError{"this survey keeps the unknown option " + io::in_quotes(name)};
    }
  }
  return with_contents(kept);
}

survey::KeptOptions settle_options(SurveyArguments& arguments, const survey::Store& store) {
  const survey::KeptOptions kept = store.options().value_or(survey::KeptOptions{});
  survey::KeptOptions options{options_in_force(arguments.search_options, kept.search),
                              options_in_force(arguments.sift_options, kept.sift)};
  if (!store.keys().empty() && !std::ranges::is_permutation(options.search, kept.search)) {
    const bool same_words = text_of(options.search) == text_of(kept.search);
    io::refuse_file(
        store.folder(),
        fmt::format("was searched with {}{}, or start another survey", text_of(kept.search),
                    same_words ? ", and that file has changed; put it back"
                               : "; leave out the options of the search"));
  }
  std::string sifting;
  for (const auto& [name, value] : options.sift)
    sifting += name + '\n' + (names_a_file(name) ? "" : value) + '\n';
  arguments.request.sift_digest = survey::digest_of(sifting);
  return options;
}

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

ExitStatus add_to_survey(const survey::Store& store, const survey::Plan& plan,
                         const survey::Request& request) {
  survey::Outcome outcome;
  {
    StopSignals signals{"stopped; run the same command to carry on", false};
    ProgressDisplay display;
    const auto progress = [&](const search::Progress& now) {
      signals.throw_if_raised();
      display.show(now);
    };
    // Many observations would give the same one.
    const auto warn_once = [said = std::set<std::string>{}](std::string_view text) mutable {
      if (said.emplace(text).second) log::warning(text);
    };
    try {
      outcome =
          survey::carry_out(store, plan, request, {.warning = warn_once, .progress = progress});
    } catch (const StopSignals::Raised&) {
      display.clear();
      return signals.announce();
    }
    display.clear();
    fmt::print("Added {} of {}.\n", outcome.added,
               io::counted(std::ssize(plan.entries), "observation"));
    // SQLite's locks are unsafe on a cluster's file systems, so shards leave the index alone.
    if (request.search.shard.count == 1) {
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
  io::Shard& shard = request.search.shard;
  if (ranks) shard = {shard.index + shard.count * ranks->rank(), shard.count * ranks->count()};
  request.paths.assign(arguments.paths.begin(), arguments.paths.end());
  request.search.command = command_as_typed();
  survey::Store store{arguments.folder, true};
  const survey::KeptOptions options = settle_options(arguments, store);
  request.sift.options.calibration.check();
  const survey::Plan plan = [&] {
    std::optional<StopSignals> signals;
    if (!arguments.dry_run) signals.emplace("", false);
    return survey::plan_survey(store, request);
  }();
  print_plan(plan, arguments.dry_run);
  ExitStatus status = ExitStatus::done;
  if (arguments.dry_run) {
    fmt::print("Searching what is new will take about {}.\n",
               io::duration_text(survey::forecast_seconds(store, plan, request)));
  } else {
    store.keep(options);
    status = add_to_survey(store, plan, request);
  }
  if (ranks && (status == ExitStatus::done || status == ExitStatus::partly_searched))
    ranks->leave();
  return status;
}

}  // namespace

void add_survey(Command& program) {
  const auto arguments = std::make_shared<SurveyArguments>();
  search::Request& search = arguments->request.search;
  Command command = program.subcommand(
      "survey", "Group recordings into observations, and search and sift the new ones",
      "multibeam survey night1 --max-drift 4 -o survey");
  command.required("recordings", "PATH", arguments->paths, "Files, or folders of them");
  command.required("-o,--output", "FOLDER", arguments->folder, "The survey, which may be new");
  Command searching = command.recording_in(arguments->search_options);
  add_settings_options(searching, search);
  add_cadence_option(searching, search);
  add_part_options(searching, search.selection);
  add_recording_options(searching, search.overrides);
  Command sifting = command.recording_in(arguments->sift_options);
  add_judging_options(sifting, arguments->request.sift);
  add_shard_option(command, search.shard);
  add_resource_options(command, search.resources);
  command.flag("--dry-run", arguments->dry_run, "Only list the observations, and the time to come");
  command.action([arguments] { return run_survey(*arguments); });
}

}  // namespace multibeam::cli
