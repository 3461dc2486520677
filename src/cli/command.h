#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

namespace CLI {
class App;
}

namespace multibeam::cli {

enum class ExitStatus : std::uint8_t {
  done = 0,
  difference = 1,
  bad_input = 2,
  machine_failure = 3,
  partly_searched = 4,
  interrupted = 130,  // as a shell reports SIGINT
  terminated = 143,   // and SIGTERM
};

// One subcommand. It narrows CLI11, which is slow to compile, to what the commands use. Names are
// CLI11's: "-o,--output", or a bare word for a positional argument.
class Command {
 public:
  using Handler = std::function<void(const std::string&)>;

  struct Invocation;

  Command(CLI::App& app, Invocation& invocation) : app_{&app}, invocation_{&invocation} {}

  [[nodiscard]] Command subcommand(const std::string& name, const std::string& description,
                                   const std::string& example);

  void required(const std::string& name, const std::string& value_name, std::string& value,
                const std::string& help);
  void required(const std::string& name, const std::string& value_name,
                std::vector<std::string>& values, const std::string& help);
  // Calls `handler` for each use, in the order of the command line. What it throws is reported
  // under the option's name.
  void option(const std::string& name, const std::string& value_name, const Handler& handler,
              const std::string& help);
  // Takes one or more values.
  void list(const std::string& name, const std::string& value_name,
            std::vector<std::string>& values, const std::string& help);
  void flag(const std::string& name, bool& value, const std::string& help);
  void flag(const std::string& name, const std::function<void()>& set, const std::string& help);

  // What the command does. The action also owns the variables that the options fill. It does not
  // run if an option that names an output also names an input.
  void action(std::function<ExitStatus()> run);

 private:
  CLI::App* app_;
  Invocation* invocation_;
};

// Parses the command line, runs the chosen command, and turns errors into an exit status.
ExitStatus run_program(int argc, const char* const* argv, const std::string& version,
                       const std::function<void(Command&)>& add_commands);

}  // namespace multibeam::cli
