#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "io/input_file.h"
#include "io/output_file.h"
#include "io/results/csv_cell.h"
#include "io/text.h"
#include "src/cli/commands.h"
#include "src/cli/search_options.h"
#include "src/run/range_text.h"
#include "src/survey/queries.h"

namespace multibeam::cli {
namespace {

struct Shown {
  std::string_view name;
  int width;  // negative for text
  int digits = 3;
};

// A kind of list, and the columns that a terminal shows of it.
struct Listing {
  survey::List list;
  std::vector<Shown> shown;
};

Listing of_candidates() {
  return {survey::list_candidates,
          {{"id", -10},
           {"target", -14},
           {"mjd", 10, 9},
           {"frequency_hz", 14, 12},
           {"drift_hz_s", 10},
           {"snr", 8},
           {"on_scans", 8},
           {"false_events", 12, 2},
           {"flags", -10},
           {"verdict", -12},
           {"note", -1}}};
}

Listing of_observations() {
  return {survey::list_observations,
          {{"observation", -16},
           {"target", -14},
           {"start_time", -24},
           {"low_hz", 12, 12},
           {"high_hz", 12, 12},
           {"on_scans", 8},
           {"off_scans", 9},
           {"candidates", 10, 9},
           {"shortlist", 9, 9},
           {"limit_cn0_hz", 12},
           {"fault", -1}}};
}

Listing of_targets() {
  return {survey::list_targets,
          {{"target", -14},
           {"low_hz", 12, 12},
           {"high_hz", 12, 12},
           {"time_s", 7, 5},
           {"share_lost", 10, 2},
           {"shortlist", 9, 9},
           {"limit_cn0_hz", 12},
           {"limit_flux_w_m2", 15},
           {"limit_eirp_w", 12}}};
}

Listing of_occupied_bands() {
  return {survey::list_occupied,
          {{"low_hz", 12, 12}, {"high_hz", 12, 12}, {"share_of_observations", 21, 2}}};
}

struct ListArguments {
  std::string folder, output;
  survey::Query query;
  Listing listing = of_candidates();
  bool overwrite = false;

  void choose(Listing other) {
    if (listing.list != survey::list_candidates)
      throw io::InputError{"give only one of --observations, --targets and --occupied"};
    listing = std::move(other);
  }
  void list(const survey::Listener& listener) const {
    listing.list(survey::Store{folder}, query, listener);
  }
};

run::Range parse_drift_range(const std::string& text) {
  const std::vector<std::string_view> ends = io::split(text, ':');
  if (ends.size() != 2)
    throw io::InputError{io::in_quotes(text) + " is not a range; write LOW:HIGH"};
  const auto [low, high] = io::parse_ends(ends[0], ends[1], io::parse_number);
  return {std::min(low, high), std::max(low, high)};
}

// A date with no time of day stands for all of that day.
run::Range parse_dates(const std::string& text) {
  constexpr std::size_t date_letters = 10;
  // A colon parts the ends too, unless it may belong to a time of day.
  const bool is_plain = text.find_first_not_of("0123456789-:") == std::string::npos;
  std::vector<std::string_view> ends = io::split(text, is_plain ? ':' : ',');
  if (ends.size() > 2)
    throw io::InputError{io::in_quotes(text) + " is not a range; write FIRST,LAST"};
  const auto mjd_of = [](std::string_view end) { return io::to_mjd(io::parse_time(end)); };
  const auto end_mjd_of = [&](std::string_view end) {
    return mjd_of(end) + (end.size() <= date_letters ? 1 : 0);
  };
  if (!ends.front().empty() && !ends.back().empty() &&
      mjd_of(ends.front()) >= end_mjd_of(ends.back()))
    std::ranges::reverse(ends);
  return {ends.front().empty() ? -HUGE_VAL : mjd_of(ends.front()),
          ends.back().empty() ? HUGE_VAL : end_mjd_of(ends.back())};
}

survey::Query::Cone parse_cone(const std::string& text) {
  const std::vector<std::string_view> parts = io::split(text, ',');
  if (parts.size() != 3)
    throw io::InputError{io::in_quotes(text) + " is not a place; write RA,DEC,DEG"};
  return {{io::parse_ra_deg(parts[0]), io::parse_angle_deg(parts[1])},
          io::parse_angle_deg(parts[2])};
}

void write_csv(const ListArguments& arguments) {
  if (io::lower_case(std::filesystem::path{arguments.output}.extension().string()) != ".csv")
    io::refuse_file(arguments.output, "a list is saved as CSV; give it a name that ends in .csv");
  io::OutputFile file{arguments.output, arguments.overwrite};
  arguments.list(
      {[&](const auto& names) { file.write(fmt::format("{}\n", fmt::join(names, ","))); },
       [&](const survey::Values& row) {
         std::string line;
         for (const survey::Value& cell : row) {
           const auto* const text = std::get_if<std::string>(&cell);
           line += (text != nullptr ? io::csv_cell(*text) : survey::text_of(cell)) + ',';
         }
         line.back() = '\n';
         file.write(line);
       }});
  file.commit();
}

void print_table(const ListArguments& arguments) {
  const std::vector<Shown>& shown = arguments.listing.shown;
  std::vector<std::ptrdiff_t> places;
  const auto print = [&](const auto& text_at) {
    std::string line;
    for (std::size_t column = 0; column < shown.size(); ++column) {
      const int width = shown[column].width;
      line += width < 0 ? fmt::format("{:<{}}  ", text_at(column), -width)
                        : fmt::format("{:>{}}  ", text_at(column), width);
    }
    fmt::print("{}\n", io::printable(line.substr(0, line.find_last_not_of(' ') + 1)));
  };
  arguments.list({[&](const auto& names) {
                    for (const Shown& each : shown)
                      places.push_back(std::ranges::find(names, each.name) - names.begin());
                    print([&](std::size_t column) { return shown[column].name; });
                  },
                  [&](const survey::Values& row) {
                    print([&](std::size_t column) {
                      const survey::Value& cell = row.at(places[column]);
                      const std::string text = survey::text_of(cell);
                      return shown[column].width < 0 || text.empty()
                                 ? text
                                 : fmt::format("{:.{}g}", survey::number_of(cell),
                                               shown[column].digits);
                    });
                  }});
}

}  // namespace

void add_list(Command& program) {
  const auto arguments = std::make_shared<ListArguments>();
  survey::Query& query = arguments->query;
  using Text = const std::string&;
  Command command = program.subcommand("list", "List a survey's candidates, the best first",
                                       "multibeam list survey --frequency 1420.2:1420.4MHz");
  command.required("survey", "FOLDER", arguments->folder, "What `survey` wrote");
  command.option(
      "--frequency", "LO:HI",
      [&](Text text) { query.frequency_hz = run::parse_frequency_range(text); },
      "At these sky frequencies, such as 1420.2:1420.4MHz");
  command.option(
      "--barycentric", "LO:HI",
      [&](Text text) { query.barycentric_frequency_hz = run::parse_frequency_range(text); },
      "At these barycentric frequencies");
  command.option(
      "--drift", "LO:HI", [&](Text text) { query.drift_hz_s = parse_drift_range(text); },
      "With these drifts in Hz/s, such as -1:-0.1");
  command.option(
      "--target", "NAME", [&](Text name) { query.target = name; }, "Of this source");
  command.option(
      "--near", "RA,DEC,DEG", [&](Text text) { query.near = parse_cone(text); },
      "Within so many degrees of a place");
  command.option(
      "--dates", "FIRST,LAST", [&](Text text) { query.mjd = parse_dates(text); },
      "On one day or in a range, such as 2025-01-01,2025-01-31");
  command.option(
      "--on-scans", "N", [&](Text text) { query.on_scans = parse_count(text); },
      "In at least so many ON scans");
  command.option(
      "--verdict", "NAME", [&](Text name) { query.verdict = name; },
      "Marked as interference, known_source or follow_up; or none");
  command.flag("--all", query.all, "Not the shortlist alone");
  command.flag(
      "--observations", [arguments] { arguments->choose(of_observations()); },
      "A row for each observation, with its files, band, counts and limits");
  command.flag(
      "--targets", [arguments] { arguments->choose(of_targets()); },
      "A row for each target, with its time, band and limits");
  command.flag(
      "--occupied", [arguments] { arguments->choose(of_occupied_bands()); },
      "The bands that interference occupies, as a mask");
  command.option(
      "-o,--output", "FILE.csv", [&path = arguments->output](Text text) { path = text; },
      "Save the list, with all its columns");
  command.flag("--force", arguments->overwrite, "Overwrite the output");
  command.action([arguments] {
    (arguments->output.empty() ? print_table : write_csv)(*arguments);
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
