#include <fmt/format.h>

#include "io/text.h"
#include "src/cli/commands.h"
#include "src/survey/queries.h"

namespace multibeam::cli {

void add_mark(Command& program) {
  struct Arguments {
    std::string folder;
    std::vector<std::string> ids;
    std::optional<std::string> verdict, note;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand("mark", "Record a verdict on a survey's candidates",
                                       "multibeam mark survey q9pvv986rn --verdict follow_up");
  command.required("survey", "FOLDER", arguments->folder, "What `survey` wrote");
  command.required("ids", "ID", arguments->ids, "As `list` gives them");
  using Text = const std::string&;
  command.option(
      "--verdict", "NAME", [arguments](Text name) { arguments->verdict = name; },
      "interference, known_source, follow_up or none");
  command.option(
      "--note", "TEXT", [arguments](Text text) { arguments->note = text; }, "Any text");
  command.action([arguments] {
    survey::mark(survey::Store{arguments->folder}, arguments->ids, arguments->verdict,
                 arguments->note);
    fmt::print("Marked {}.\n", io::counted(std::ssize(arguments->ids), "candidate"));
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
