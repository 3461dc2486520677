#include "src/cli/command.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <new>

#include "io/error.h"
#include "io/protected_files.h"
#include "src/cli/log.h"
#include "src/cli/process.h"

namespace multibeam::cli {
namespace {

// Whatever else a command line names may be read. `option` is a bare word for a positional one.
void protect(const std::string& option, const std::string& value, io::ProtectedFiles& files) {
  // The "files" of `convert` may end with its output, and a "survey" holds no recordings.
  for (const char* output : {"--output", "--profile-json", "--plot", "files", "survey"}) {
    if (option == output) return;
  }
  std::error_code ignored;
  if (option == "candidates" && std::filesystem::is_directory(value, ignored)) return;  // a survey
  const bool searched = !option.starts_with('-') || option == "--recording";
  if (searched || !std::filesystem::is_directory(value, ignored)) files.add(value);
}

}  // namespace

struct Command::Invocation {
  io::ProtectedFiles named;
  ExitStatus status = ExitStatus::done;
};

Command Command::subcommand(const std::string& name, const std::string& description,
                            const std::string& example) {
  app_->require_subcommand(0, 1);
  CLI::App* added = app_->add_subcommand(name, description)->footer("Example:\n  " + example);
  added->require_subcommand(0, 0);  // or it would inherit the limit that marks a group
  return {*added, *invocation_};
}

void Command::required(const std::string& name, const std::string& value_name, std::string& value,
                       const std::string& help) {
  app_->add_option(name, value, help)->type_name(value_name)->required();
}

void Command::required(const std::string& name, const std::string& value_name,
                       std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)->type_name(value_name)->required();
}

void Command::option(const std::string& name, const std::string& value_name, const Handler& handler,
                     const std::string& help) {
  const auto named = [name = name.substr(name.rfind(',') + 1), handler,
                      invocation = invocation_](const std::string& value) {
    protect(name, value, invocation->named);
    try {
      handler(value);
    } catch (const io::InputError& error) {
      throw io::InputError{name + ": " + error.what()};
    }
  };
  app_->add_option_function<std::string>(name, named, help)
      ->type_name(value_name)
      ->trigger_on_parse();
}

void Command::list(const std::string& name, const std::string& value_name,
                   std::vector<std::string>& values, const std::string& help) {
  app_->add_option(name, values, help)->type_name(value_name);
}

void Command::flag(const std::string& name, bool& value, const std::string& help) {
  app_->add_flag(name, value, help);
}

void Command::flag(const std::string& name, const std::function<void()>& set,
                   const std::string& help) {
  app_->add_flag_callback(name, set, help);
}

void Command::action(std::function<ExitStatus()> run) {
  app_->callback([app = app_, invocation = invocation_, run = std::move(run)] {
    for (const CLI::Option* option : app->get_options()) {
      if (option->get_trigger_on_parse()) continue;  // it keeps only its last value
      for (const std::string& value : option->results()) {
        protect(option->get_name(), value, invocation->named);
      }
    }
    invocation->status = run();
  });
}

ExitStatus run_program(int argc, const char* const* argv, const std::string& version,
                       const std::function<void(Command&)>& add_commands) {
  prepare_process();
  CLI::App app{"Searches radio recordings for narrow, drifting and pulsed signals.", "multibeam"};
  app.set_version_flag("--version", version);
  app.footer("Example:\n  multibeam search capture.sigmf-meta -o detections.csv");
  Command::Invocation invocation;
  try {
    Command program{app, invocation};
    add_commands(program);
    try {
      app.parse(argc, argv);
    } catch (const CLI::Success& request) {
      app.exit(request);
      finish_standard_output();
      return ExitStatus::done;
    }
    const CLI::App* chosen = &app;
    while (!chosen->get_subcommands().empty()) chosen = chosen->get_subcommands().front();
    if (chosen->get_require_subcommand_max() > 0) {
      throw io::InputError{"name a command; `" + chosen->get_name() + " --help` lists them"};
    }
    finish_standard_output();
    return invocation.status;
  } catch (const CLI::ParseError& error) {
    log::error(std::string{error.what()} + "; see --help");
    return ExitStatus::bad_input;
  } catch (const io::InputError& error) {
    log::error(error.what());
    return ExitStatus::bad_input;
  } catch (const std::bad_alloc&) {
    log::error("out of memory; lower --memory or --threads");
  } catch (const std::exception& error) {
    log::error(error.what());
  }
  return ExitStatus::machine_failure;
}

}  // namespace multibeam::cli
