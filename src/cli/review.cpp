#include <fmt/format.h>

#include <cstdio>

#include "src/cli/commands.h"
#include "src/cli/search_options.h"
#include "src/cli/search_signals.h"
#include "src/review/server.h"

namespace multibeam::cli {

void add_review(Command& program) {
  struct Arguments {
    std::string folder;
    int port = 0;
  };
  const auto arguments = std::make_shared<Arguments>();
  Command command = program.subcommand(
      "review", "Look at a survey's shortlist in a browser, and give each candidate a verdict",
      "multibeam review survey --port 8765");
  command.required("survey", "FOLDER", arguments->folder, "What `survey` wrote");
  command.option(
      "--port", "N",
      [arguments](const std::string& text) { arguments->port = parse_count(text, 0, 65535); },
      "On this machine's loopback address (any that is free)");
  command.action([arguments] {
    hold_stop_signals();
    const StopSignals signals{"", true};
    const review::Server server{survey::Store{arguments->folder}, arguments->port};
    fmt::print("Open {}\nEach verdict is saved as it is given. Ctrl-C ends this.\n",
               server.address());
    std::fflush(stdout);
    while (!signals.is_raised()) std::this_thread::sleep_for(std::chrono::milliseconds{50});
    return ExitStatus::done;
  });
}

}  // namespace multibeam::cli
